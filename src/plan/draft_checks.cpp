#include "plan/draft_checks.hpp"

#include <fmt/core.h>

#include "plan/config_file.hpp"
#include "spec/syntax.hpp"

namespace bld::plan {
namespace {

Error at_cuda_archs(const Error& error, const Settings& settings, const std::string& package) {
  if (const PackageSettings& own = settings_of(settings, package); own.cuda_archs) {
    return error.at(own.place).note(fmt::format("the list is that of '{}' under 'packages', which wins", package));
  }
  const auto written = config::find_in_config_file(settings, "cuda_archs");
  if (written && config::read_cuda_archs(*written) == settings.cuda_archs) {
    return error.at(written->place, written->source_line());
  }
  return error.note("the list is that of --cuda-archs");
}

// Each sm_NN or compute_NN of a line, and its number.
Macros spelt_cuda_archs(std::string_view line) {
  Macros archs;
  for (const std::string_view prefix : {"sm_", "compute_"}) {
    for (size_t at = 0; (at = line.find(prefix, at)) != spec::kNowhere; ++at) {
      const std::string_view word = spec::leading_name(line.substr(at));
      const std::string_view rest = word.substr(prefix.size());
      const std::string_view digits = rest.substr(0, rest.find_last_not_of("af") + 1);
      const bool whole = at == 0 || !spec::is_name_char(line[at - 1]);
      if (whole && digits.size() >= 2 && digits.size() <= 3 && spec::parse_number(digits)) archs.emplace(word, digits);
    }
  }
  return archs;
}

}  // namespace

void check_sections(const spec::SpecText& text) {
  const auto first = text.lines.begin() + static_cast<std::ptrdiff_t>(text.header_size);
  if (std::none_of(first, text.lines.end(), [](const spec::Line* line) { return has_text(line->text, "##"); })) return;
  spec::HereDocument here_document;
  for (auto line = first; line != text.lines.end(); ++line) {
    const auto directive =
        here_document.take((*line)->text) ? std::nullopt : spec::parse_directive(trim((*line)->text));
    if (!directive || !spec::is_header_directive(*directive)) continue;
    throw text.locate(
        Error::usage(fmt::format("## {} stands in a section, where planning cannot see it", directive->name))
            .hint("move it above the first section"),
        **line, directive->name);
  }
}

Strings script_warnings(const spec::SpecText& text) {
  Strings warnings;
  const bool odd_folder = text.folder.native().find_first_of(" \t'\"$&;()*?[") != std::string::npos;
  for (const spec::Line* line : text.lines) {
    if (spec::has_broken_continuation(line->text)) {
      warnings.push_back(fmt::format("{}: {}", line->place().str(), spec::kBrokenContinuation));
    }
    const size_t at = odd_folder ? line->text.find("%{cmsdist_directory}") : spec::kNowhere;
    if (at == spec::kNowhere) continue;
    const std::string_view before = line->text.substr(0, at);
    if (std::count(before.begin(), before.end(), '"') % 2 == 1 || before.ends_with("%{shescape:")) continue;
    warnings.push_back(fmt::format("{}: %{{cmsdist_directory}} needs quotes here, as it is {}", line->place().str(),
                                   shell_quote(text.folder.native())));
  }
  return warnings;
}

void check_against_toolkit(Draft& draft, const Settings& settings, HostProbe& probe) {
  const Strings& archs = cuda_archs_of(settings, draft.package.name);
  if (archs.empty()) return;
  const Strings offered = probe.offered_cuda_archs();
  try {
    probe.check_cuda_archs(archs);
  } catch (const Error& error) {
    throw at_cuda_archs(error, settings, draft.package.name);
  }
  for (const spec::Line* line : draft.text->lines) {
    if (trim(line->text).starts_with('#')) continue;
    for (const auto& [word, number] : spelt_cuda_archs(line->text)) {
      if (contains(offered, number)) continue;
      draft.package.notes.push_back(fmt::format("{}: this nvcc does not offer {}; $NVCCFLAGS holds the configured list",
                                                line->place().str(), word));
    }
  }
}

}  // namespace bld::plan
