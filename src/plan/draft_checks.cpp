#include "plan/draft_checks.hpp"

#include <fmt/format.h>

#include "gpu/arch.hpp"
#include "rpmspec/syntax.hpp"

namespace bld::plan {
namespace {

Error at_cuda_archs(const Error& error, const Settings& settings, const std::string& package) {
  if (const PackageSettings& own = settings_of(settings, package); own.cuda_archs) {
    return error.at(own.place).note(fmt::format("the list is that of '{}' under 'packages', which wins", package));
  }
  if (!settings.cuda_archs_place.file.empty()) return error.at(settings.cuda_archs_place, settings.cuda_archs_line);
  return error.note("the list is that of --cuda-archs");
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

void check_against_toolkit(Draft& draft, const Settings& settings, platform::Platform& probe) {
  const Strings& archs = cuda_archs_of(settings, draft.package.name);
  if (archs.empty()) return;
  const Strings offered = probe.offered_cuda_archs();
  try {
    probe.check_cuda_archs(archs);
  } catch (const Error& error) {
    throw at_cuda_archs(error, settings, draft.package.name);
  }
  for (const rpmspec::Line* line : draft.text->lines) {
    if (trim(line->text).starts_with('#')) continue;
    for (const auto& [word, number] : gpu::spelt_archs(line->text)) {
      if (contains(offered, number)) continue;
      draft.package.notes.push_back(fmt::format("{}: this nvcc does not offer {}; $NVCCFLAGS holds the configured list",
                                                line->place().str(), word));
    }
  }
}

}  // namespace bld::plan
