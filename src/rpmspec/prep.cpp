#include "rpmspec/prep.hpp"

#include <fmt/format.h>

namespace bld::rpmspec {
namespace {

// Splits at blanks outside quotes, and ends at a comment.
Strings command_words(std::string_view text) {
  std::string marked;
  char quote = 0;
  for (const char c : text) {
    if (quote == 0 && c == '#' && (marked.empty() || is_blank(marked.back()))) break;
    const bool toggles = quote == 0 ? c == '"' || c == '\'' : c == quote;
    if (toggles) quote = quote == 0 ? c : '\0';
    marked += toggles ? kQuote : c;
  }
  return split_arguments(marked);
}

const SourceTag& numbered_tag(const std::vector<SourceTag>& tags, std::string_view kind, const std::string& number) {
  const auto tag = std::ranges::find(tags, parse_number(number).value_or(-1), &SourceTag::number);
  if (tag != tags.end()) return *tag;
  const Error error = Error::usage(fmt::format("the spec has no {}{}", kind, number));
  throw kind == "Source" ? error.hint("a package without sources needs an empty %prep section") : error;
}

Strings values_of(const Arguments& arguments, char letter) {
  Strings values;
  for (const auto& option : arguments.options) {
    if (option.letter == letter) values.push_back(option.value.value_or(""));
  }
  return values;
}

bool has_option(const Arguments& arguments, char letter) { return !values_of(arguments, letter).empty(); }

std::string last_value(const Arguments& arguments, char letter, const std::string& otherwise) {
  const Strings values = values_of(arguments, letter);
  return values.empty() ? otherwise : values.back();
}

}  // namespace

bool has_commands(std::string_view script) {
  const auto holds_one = [](const std::string& line) { return !trim(line).empty() && !trim(line).starts_with('#'); };
  return std::ranges::any_of(lines(script), holds_one);
}

bool PrepScript::is_command(std::string_view line) {
  const std::string_view word = first_word(line).first;
  return word == "%setup" || word == "%autosetup" || word == "%autopatch" || word == "%patch" ||
         (word.starts_with("%patch") && parse_number(word.substr(6)));
}

void PrepScript::write(const Strings& command) { recipe_.prep += shell_join(command) + "\n"; }

void PrepScript::add_line(std::string_view line) {
  if (!is_command(line)) {
    recipe_.prep.append(line).push_back('\n');
    return;
  }
  const auto [word, rest] = first_word(line);
  const std::string_view name = word.substr(1);
  const Strings given = command_words(rest);
  if (name == "setup") return setup(parse_arguments(given, "a:b:cDn:qT", name));
  if (name == "autopatch") return patch_all(parse_arguments(given, "vqp:m:M:", name));
  if (name == "autosetup") {
    const Arguments arguments = parse_arguments(given, "a:b:cDn:qTvNS:p:", name);
    setup(arguments);
    if (!has_option(arguments, 'N')) patch_all({.options = {{'p', last_value(arguments, 'p', "")}}});
    return;
  }
  const Arguments arguments = parse_arguments(given, "P:p:REb:z:F:d:o:Z", "patch");
  Strings numbers = values_of(arguments, 'P');
  if (name != "patch") numbers.emplace(numbers.begin(), name.substr(5));
  append(numbers, arguments.operands);
  if (numbers.empty()) numbers.emplace_back("0");
  for (const auto& number : numbers) patch(number, arguments);
}

void PrepScript::setup(const Arguments& arguments) {
  const std::string folder = last_value(arguments, 'n', expander_.expand("%{pkgname}-%{realversion}"));
  if (folder.empty() || folder[0] == '-' || !stays_inside(folder)) {
    throw Error::usage(fmt::format("'{}' is not a folder inside the build folder", folder));
  }
  const std::string top = *fs::path(folder).lexically_normal().begin();
  const bool create = has_option(arguments, 'c');
  const bool keep = has_option(arguments, 'D') || top == ".";
  Strings before = values_of(arguments, 'b');
  const bool with_default = !has_option(arguments, 'T');
  if (with_default) {
    std::erase(before, "0");
    before.insert(create ? before.end() : before.begin(), "0");
  }
  // Only then is it clear that the first archive is what makes the folder.
  const bool makes_folder = !create && top != "." && (with_default || before.size() == 1) &&
                            !(contains(top_folders_, top) && (keep || top != folder));
  top_folders_.push_back(top);

  if (has_commands(recipe_.prep)) write({"cd", expander_.expand("%{_builddir}")});
  if (!keep) write({"rm", "-rf", folder});
  if (create) {
    write({"mkdir", "-p", folder});
    write({"cd", folder});
  }
  for (const auto& number : before) unpack(number, makes_folder && &number == before.data() ? top : "");
  if (!create) write({"cd", folder});
  for (const auto& number : values_of(arguments, 'a')) unpack(number, "");

  recipe_.source_folder = folder;
  expander_.table().replace("buildsubdir", literal(folder));
  after_setup_ = recipe_.prep.size();
  if (!patched_ || !before_patches_) before_patches_ = after_setup_;
}

void PrepScript::unpack(const std::string& number, const std::string& expected_folder) {
  const int source = numbered_tag(header_.sources, "Source", number).number;
  recipe_.unpackings.push_back({source, expected_folder});
  write({"bld_unpack", std::to_string(source)});
}

void PrepScript::patch(const std::string& number, const Arguments& arguments) {
  const SourceTag& tag = numbered_tag(header_.patches, "Patch", number);
  Strings command{"bld_patch", expander_.expand(fmt::format("%{{PATCH{}}}", tag.number))};
  // An empty level comes from %autosetup without -p, which leaves the choice to patch.
  const std::string level = last_value(arguments, 'p', "0");
  if (!level.empty()) command.push_back("-p" + level);
  for (const auto& [letter, value] : arguments.options) {
    if (letter == 'P' || letter == 'p') continue;
    if (letter == 'b' || letter == 'z') command.emplace_back("-b");
    command.push_back({'-', letter == 'b' ? 'z' : letter});
    if (value) command.push_back(*value);
  }
  write(command);
  patched_ = true;
}

void PrepScript::patch_all(const Arguments& arguments) {
  const Arguments options{.options = {{'p', last_value(arguments, 'p', "")}}};
  for (const auto& number : arguments.operands) patch(number, options);
  if (!arguments.operands.empty()) return;
  const auto lowest = parse_number(last_value(arguments, 'm', "0"));
  const auto highest = parse_number(last_value(arguments, 'M', "999999999"));
  if (!lowest || !highest) throw Error::usage("the options -m and -M take the number of a patch");
  for (const SourceTag& tag : header_.patches) {
    if (tag.number >= *lowest && tag.number <= *highest) patch(std::to_string(tag.number), options);
  }
}

void PrepScript::add_edit(const Directives::Edit& edit) {
  if (after_setup_) {
    edits_.emplace_back(*after_setup_, edit);
  } else {
    early_edits_.push_back(edit);
  }
}

void PrepScript::finish(const std::vector<Directives::Edit>& edits) {
  early_edits_.insert(early_edits_.begin(), edits.begin(), edits.end());
  for (auto edit = early_edits_.rbegin(); edit != early_edits_.rend(); ++edit) {
    if (!before_patches_)
      throw Error::usage("## SED edits what %setup unpacks, and %prep has no %setup").at(edit->place);
    edits_.emplace(edits_.begin(), *before_patches_, *edit);
  }
  std::ranges::stable_sort(edits_, [](const auto& a, const auto& b) { return a.first < b.first; });
  for (auto entry = edits_.rbegin(); entry != edits_.rend(); ++entry) {
    const Directives::Edit& edit = entry->second;
    recipe_.sed_places.push_back(edit.place.str());
    recipe_.prep.insert(entry->first, shell_join({"bld_sed", edit.place.str(), edit.glob, edit.expression}) + "\n");
  }
}

}  // namespace bld::rpmspec
