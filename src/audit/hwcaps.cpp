#include "audit/hwcaps.hpp"

#include <fmt/format.h>

#include "audit/tree_files.hpp"
#include "elf/info.hpp"
#include "elf/sections.hpp"

namespace bld::audit {

const Level* hwcaps_level_of(const std::string& name) {
  for (const Level& level : kLevels) {
    if (level.hwcaps && has_text("/" + name, fmt::format("/glibc-hwcaps/{}/", level.name))) return &level;
  }
  return nullptr;
}

std::vector<Finding> check_stand_in(const fs::path& baseline, const fs::path& copy, const std::string& name) {
  if (!os::is_readable_file(baseline) || !os::is_readable_file(copy)) return {};
  const Strings lost = only_in(elf::exported_symbols(baseline), elf::exported_symbols(copy));
  if (lost.empty()) return {};
  return {{Finding::Severity::kError, "hwcaps", name,
           fmt::format("the loader prefers it to the baseline's library, whose {} it lacks\n"
                       "  hint: it may be left from an older version; build it again or remove it",
                       some_of(lost))}};
}

std::vector<Finding> audit_hwcaps(const fs::path& folder, const Strings& names, const Level& level) {
  std::vector<Finding> findings;
  for (const std::string& name : names) {
    const Level* own = hwcaps_level_of(name);
    const fs::path place = fs::path(name).parent_path();
    if (own == nullptr || place.filename() != own->name) continue;
    const auto info = elf::inspect(folder / name);
    if (!info || info->kind != elf::Info::Kind::kLibrary) continue;
    // The loader asks for the soname, which may be a link, and which an older file beside this one has too.
    const fs::path soname = fs::path(info->soname.empty() ? name : info->soname).filename();
    std::error_code missing;
    if (!fs::equivalent(folder / place / soname, folder / name, missing)) continue;

    const fs::path baseline = place.parent_path().parent_path() / soname;
    const bool is_there =
        os::is_readable_file(folder / baseline) && !fs::equivalent(folder / baseline, folder / name, missing);
    if (is_there || own->runs_on(level)) {
      append(findings, check_stand_in(folder / baseline, folder / name, name));
    } else {
      findings.push_back({Finding::Severity::kError, "hwcaps", name,
                          fmt::format("a CPU of {} loads {} instead, which is missing or only a link to this file\n"
                                      "  hint: install a build for {} there",
                                      level.name, baseline.string(), level.name)});
    }
  }
  return findings;
}

}  // namespace bld::audit
