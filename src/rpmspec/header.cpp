#include "rpmspec/header.hpp"

#include <fmt/format.h>

#include "rpmspec/pasted.hpp"
#include "rpmspec/syntax.hpp"

namespace bld::rpmspec {
namespace {

// All but the first four mean something only to rpm.
const Strings& tag_names() {
  static const Strings names = words(
      "Requires BuildRequires Source Patch Provides Obsoletes Conflicts BuildConflicts Recommends Suggests Supplements "
      "Enhances AutoReq AutoProv AutoReqProv Name Version Release Epoch Summary License Group URL BugURL VCS Vendor "
      "Packager Distribution Prefix Prefixes BuildRoot BuildArch ExclusiveArch ExcludeArch ExclusiveOS ExcludeOS "
      "NoSource NoPatch");
  return names;
}

void add_requirements(std::vector<Requirement>& list, std::string_view value, const SpecText& text, const Line& line) {
  for (const auto& name : words(value, " \t,")) {
    if (name.starts_with('#')) return;
    text.at(line, name, [&] {
      if (name.find_first_of("<=>") != kNowhere) {
        throw Error::usage("a dependency cannot have a version range")
            .hint("name the package alone; its own spec sets the version");
      }
      check_path_word("package name", name);
    });
    add_unique(list, Requirement{name, &line});
  }
}

// `kind` is "Source" or "Patch".
void add_source(std::vector<SourceTag>& list, const std::string& kind, std::string_view digits, std::string_view value,
                const Line& line, MacroTable& table) {
  const auto [word, rest] = first_word(value);
  if (word.empty() || !(rest.empty() || rest.starts_with('#'))) {
    throw Error::usage(fmt::format("{} takes one URL or file name", kind)).hint("write a blank in a URL as %%20");
  }
  const auto numbered = [&](int number) { return std::ranges::find(list, number, &SourceTag::number); };
  SourceTag tag{parse_number(digits).value_or(0), std::string(word), std::string(word.substr(word.rfind('/') + 1)),
                &line};
  if (digits.empty() && numbered(0) != list.end()) {
    for (const SourceTag& other : list) tag.number = std::max(tag.number, other.number + 1);
  }
  if (const auto other = numbered(tag.number); other != list.end()) {
    throw Error::usage(fmt::format("{}{} is given twice", kind, tag.number))
        .note("first at " + other->line->place().str());
  }
  // "apt:NAME=VERSION" has no slash.
  if (tag.is_remote() && tag.file_name == tag.text) tag.file_name = join(words(tag.text, ":="), "-");
  if (tag.file_name.empty() || tag.file_name == "." || tag.file_name == "..") {
    throw Error::usage(fmt::format("'{}' ends in no file name", word)).hint("end a URL with ?output=/NAME");
  }

  const std::string path = "%{_sourcedir}/" + replace_all(tag.file_name, "%", "%%");
  table.replace(variable_stem(kind) + std::to_string(tag.number), {path});
  const std::string_view all = kind == "Source" ? "sources" : "patches";
  const MacroPtr earlier = list.empty() ? nullptr : table.find(all);
  table.replace(all, {earlier ? earlier->body + " " + path : path});
  list.push_back(std::move(tag));
}

std::string advice_for_stray(std::string_view content, const Line& line) {
  if (trim(line.text).starts_with('#')) {
    return "a macro in this comment expands to several lines; write its % as %%, or start the line with %dnl";
  }
  return content[0] == '%' ? "no such macro is defined; the sections are %prep, %build, %install, %check and %post"
                           : "commands belong in a section, and a comment starts with #";
}

void add_tag(Header& header, std::string_view content, const SpecText& text, const Line& line, MacroTable& table) {
  const size_t colon = content.find(':');
  if (const auto pasted = find_pasted(content.substr(0, colon))) throw pasted->error();
  const std::string_view tag = leading_name(content);
  if (colon == kNowhere || tag.empty()) {
    throw Error::usage(fmt::format("'{}' is neither a tag nor a section", first_word(content).first))
        .hint(advice_for_stray(content, line));
  }
  const std::string_view stem = tag.substr(0, tag.find_last_not_of("0123456789") + 1);
  const std::string name = to_lower(stem);
  const std::string_view value = content.substr(colon + 1);
  const auto same = [&](const std::string& known) { return to_lower(known) == name; };
  // As in "Source 1: x", or in "Source0 https://...", whose only colon is the URL's. "Requires(post):" is rpm's.
  const std::string_view between = trim(content.substr(tag.size(), colon - tag.size()));
  if (!between.empty() && between[0] != '(' && std::any_of(tag_names().begin(), tag_names().begin() + 4, same)) {
    throw Error::usage(fmt::format("a colon must follow '{}'", tag)).hint("write a tag as in 'Source1: URL'");
  }
  if (name == "requires") return add_requirements(header.run_requires, value, text, line);
  if (name == "buildrequires") return add_requirements(header.build_requires, value, text, line);
  if (name == "source") return add_source(header.sources, "Source", tag.substr(stem.size()), value, line, table);
  if (name == "patch") return add_source(header.patches, "Patch", tag.substr(stem.size()), value, line, table);
  if (name == "summary" && between.empty()) header.about.summary = trim(value);
  if (name == "url") header.about.url = trim(value);
  if (name == "license") header.about.license = trim(value);
  if (std::ranges::none_of(tag_names(), same)) {
    throw Error::usage(fmt::format("unknown tag '{}'", tag)).hint(did_you_mean(stem, tag_names()));
  }
}

}  // namespace

bool SourceTag::is_remote() const {
  const size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+");
  return end > 0 && end != kNowhere && text[end] == ':';
}

std::optional<Section> Header::read(const SpecText& text, Stream& stream, Expander& expander,
                                    const std::vector<DirectiveSetting>& settings) {
  while (stream.next()) {
    if (const auto section = section_started(stream.text())) return section;
    const std::string_view content = trim(stream.text());
    const size_t declared = directives.options.size();
    const bool is_taken = content.empty() || directives.take(text, stream, settings) || content[0] == '#';
    if (directives.options.size() > declared) {
      Option& option = about.options.emplace_back(directives.options.back());
      if (!expander.table().find(option.name)) expander.table().define(option.name, literal(option.usual));
      option.value = text.at(stream.line(), option.name, [&] { return expander.expand("%{" + option.name + "}"); });
    }
    if (is_taken) continue;
    text.at(stream.line(), first_word(content).first,
            [&] { add_tag(*this, content, text, stream.line(), expander.table()); });
  }
  return std::nullopt;
}

void Header::add_settings(Expander& expander, const std::vector<DirectiveSetting>& settings) {
  for (const DirectiveSetting& setting : settings) {
    if (!setting.enabled) continue;
    try {
      const std::string argument = expander.expand(setting.argument);
      directives.add({setting.name, trim(argument)}, setting.place);
    } catch (const Error& error) {
      throw error.at(setting.place);
    }
  }
}

}  // namespace bld::rpmspec
