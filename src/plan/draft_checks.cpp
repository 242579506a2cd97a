#include "plan/draft.hpp"

#include <fmt/format.h>

#include "rpmspec/syntax.hpp"

namespace bld::plan {
namespace {

Error at_list(const Error& error, const Settings& settings, const std::string& package, const gpu::Kind& kind) {
  if (const PackageSettings& own = settings_of(settings, package); !kind.own(own.gpu_archs).empty()) {
    return error.at(own.place).note(fmt::format("the list is that of '{}' under 'packages', which wins", package));
  }
  const auto line = settings.gpu_archs_lines.find(kind.key);
  if (line != settings.gpu_archs_lines.end()) return error.at(line->second.first, line->second.second);
  return error.note("the list is that of " + kind.option());
}

bool is_misplaced_section(std::string_view line) {
  constexpr size_t kLongest = std::string_view("%install").size();
  const std::string_view word = trim(line);
  return word.size() <= kLongest && word.starts_with('%') && !rpmspec::section_started(line) &&
         rpmspec::section_started(to_lower(word)).value_or(rpmspec::Section::kOther) != rpmspec::Section::kOther;
}

bool names_folder_without_quotes(std::string_view line) {
  const size_t at = line.find("%{cmsdist_directory}");
  const std::string_view before = line.substr(0, at);
  return at != rpmspec::kNowhere && std::ranges::count(before, '"') % 2 == 0 && !before.ends_with('\'') &&
         !before.ends_with("%{shescape:");
}

// The hash's inputs would not do: a spec that computes a name has every macro among them.
void add_names(rpmspec::References& read, const Draft& draft, const Settings& settings) {
  if (draft.text == nullptr) return;
  for (const auto& part : draft.text->parts)
    read.names.insert(part.file->references.names.begin(), part.file->references.names.end());
  for (const Option& option : draft.header.about.options) read.names.insert(option.name);
  for (const DirectiveSetting& directive : settings_of(settings, draft.package.name).directives)
    read.scan(directive.argument);
  for (const HashInput& input : draft.package.inputs) {
    if (input.label.starts_with("macro ")) read.scan(input.value);
  }
}

bool any_spec_names(const std::string& name, const rpmspec::Tree& tree) {
  return std::ranges::any_of(tree.spec_names(), [&](const std::string& package) {
    try {
      const rpmspec::Found found = tree.find_spec(package).value();
      const auto text = rpmspec::assemble(rpmspec::includes_of(tree), package, tree.load(found), found.folder);
      return std::ranges::any_of(text.parts,
                                 [&](const auto& part) { return part.file->references.names.contains(name); });
    } catch (const Error&) {
      return false;  // whoever plans that spec hears of its mistake
    }
  });
}

}  // namespace

Strings check_sections(const rpmspec::SpecText& text) {
  const auto first = text.lines.begin() + static_cast<std::ptrdiff_t>(text.header_size);
  if (std::none_of(first, text.lines.end(), [](const rpmspec::Line* line) { return has_text(line->text, "##"); }))
    return {};
  Strings warnings;
  rpmspec::HereDocument here_document;
  for (auto next = first; next != text.lines.end(); ++next) {
    const rpmspec::Line& line = **next;
    const auto directive = here_document.take(line.text) ? std::nullopt : rpmspec::parse_directive(trim(line.text));
    if (!directive || !rpmspec::is_header_directive(*directive)) continue;
    const std::string problem = fmt::format("## {} stands in a section, where planning cannot see it", directive->name);
    if (line.text.starts_with('#')) {
      throw text.locate(Error::usage(problem).hint("move it above the first section"), line, directive->name);
    }
    warnings.push_back(line.place().str() + ": " + problem);
  }
  return warnings;
}

Strings slips_in(const rpmspec::SpecText& text) {
  Strings notes;
  const bool odd_folder = text.folder.native().find_first_of(" \t'\"$&;()*?[") != std::string::npos;
  for (size_t index = 0; index < text.lines.size(); ++index) {
    const std::string_view line = text.lines[index]->text;
    const auto note = [&](std::string_view what) {
      notes.push_back(fmt::format("{}: {}", text.lines[index]->place().str(), what));
    };
    if (rpmspec::has_broken_continuation(line)) note(rpmspec::kBrokenContinuation);
    if (is_misplaced_section(line)) note("this starts no section; write it in the first column, in lower case");
    if (odd_folder && names_folder_without_quotes(line)) {
      note(fmt::format("%{{cmsdist_directory}} is {}, so this path needs quotes around it",
                       shell_quote(text.folder.native())));
    }
    const auto misread = index < text.header_size ? rpmspec::misread_directive(line) : std::nullopt;
    if (misread && !misread->cure.empty()) note(misread->problem + "; " + misread->cure);
  }
  return notes;
}

void check_against_toolkit(Draft& draft, const Settings& settings, const gpu::Kind& kind, platform::Toolkit& toolkit) {
  const Strings archs = kind.own(gpu_archs_of(settings, draft.package.name));
  if (archs.empty()) return;
  const Strings offered = toolkit.offered();
  try {
    toolkit.check(archs);
  } catch (const Error& error) {
    throw at_list(error, settings, draft.package.name, kind);
  }
  for (const rpmspec::Line* line : draft.text->lines) {
    if (trim(line->text).starts_with('#')) continue;
    for (const auto& [word, number] : kind.spelt_in(line->text)) {
      if (contains(offered, number)) continue;
      draft.package.notes.push_back(fmt::format("{}: this {} does not offer {}; ${} holds the configured list",
                                                line->place().str(), kind.compiler, word, kind.flags_variable));
    }
  }
}

Strings unread_defines(const std::vector<Draft*>& drafts, const SpecReader& reader) {
  const Settings& settings = reader.settings();
  rpmspec::References by_all = rpmspec::implied_references();
  // bld hands this one to the generators.
  by_all.names.emplace("package_vectorization");
  for (const auto& part : reader.preamble().parts) by_all.scan(part.file->text);
  Strings warnings;
  const auto warn = [&](const std::string& who, const std::string& name, const rpmspec::References& read) {
    const std::string nearest = did_you_mean(name, Strings(read.names.begin(), read.names.end()));
    warnings.push_back(fmt::format("{} the define '{}'{}", who, name, nearest.empty() ? "" : "; " + nearest));
  };
  rpmspec::References by_plan = by_all;
  for (const Draft* draft : drafts) {
    if (!settings.defines.empty()) add_names(by_plan, *draft, settings);
    const PackageSettings& own = settings_of(settings, draft->package.name);
    if (own.defines.empty() || draft->text == nullptr) continue;
    rpmspec::References read = by_all;
    add_names(read, *draft, settings);
    for (const auto& [name, value] : own.defines) {
      if (!read.names.contains(name))
        warn(fmt::format("{}: {} does not read", own.place.str(), draft->package.name), name, read);
    }
  }
  for (const auto& [name, value] : settings.defines) {
    if (!by_plan.names.contains(name) &&
        (contains(settings.given_defines, name) || !any_spec_names(name, reader.tree())))
      warn("no spec of the plan reads", name, by_plan);
  }
  return warnings;
}

}  // namespace bld::plan
