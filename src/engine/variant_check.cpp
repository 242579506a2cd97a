#include <fmt/format.h>

#include "engine/old_cpu.hpp"
#include "engine/variant_build.hpp"
#include "engine/verdict.hpp"
#include "isa/cpu.hpp"

namespace bld::engine {

Outcome VariantBuild::check() {
  if (recipe_.check.empty() || artifact_.is_withheld()) return {};
  const bool is_open = artifact_.audit.grade == grade::kAssumed;
  if (is_open || job_.levels.size() > 1) before_check_ = os::list_tree(workspace_.build_folder());
  for (const fs::path& entry : store::entries_of(workspace_.build_folder() / recipe_.source_folder))
    artifact_.check_folder.push_back(entry.filename());

  artifact_.check = "skipped";
  if (isa::can_run(variant_.level)) {
    const Outcome outcome = phases_.run_logged("check", [&] { return sections_.run_check(manifest_with_own_tree()); });
    if (!outcome.ok()) return outcome;
    artifact_.check = "passed";
    artifact_.check_memory = sections_.memory("check");
  }
  const Outcome outcome = is_open ? check_on_old_cpu() : Outcome();
  if (artifact_.check == "skipped")
    phases_.note(fmt::format("%check is skipped: this machine cannot run {}", variant_.level));
  return outcome;
}

// Only an illegal instruction counts against the package here: a check may fail for being emulated.
Outcome VariantBuild::check_on_old_cpu() {
  return phases_.run("old-cpu", [&] {
    const OldCpu cpu(job_.settings, variant_.level, workspace_.box(false), workspace_.folder() / "files/cpu",
                     workspace_.seen_files() / "cpu");
    std::string obstacle = cpu.obstacle();
    if (obstacle.empty() && cpu.is_emulated()) {
      // What the first run left could spare the second its work, or be in its way.
      for (const auto& name : os::list_tree(workspace_.build_folder())) {
        if (!std::ranges::binary_search(before_check_, name)) os::remove_tree(workspace_.build_folder() / name);
      }
      // An emulated compiler cannot be traced, and adds nothing to what the package is made of.
      const fs::path accesses = workspace_.shim_folder() / shim_format::kAccessFile;
      const std::string traced = os::read_if_exists(accesses).value_or("");
      const auto log_start = fs::file_size(workspace_.log());
      try {
        sections_.run_check(manifest_with_own_tree(), cpu.prefix());
      } catch (const Error& error) {
        obstacle = fmt::format("on an emulated {}, {}", cpu.name(), error.what());
      }
      os::write_file(accesses, traced);
      const os::MappedFile log(workspace_.log());
      append(artifact_.audit.findings,
             cpu.crashes([&](const fs::path& seen) { return workspace_.stage().on_host(seen); },
                         obstacle.empty() ? "" : log.bytes().substr(std::min<size_t>(log_start, log.bytes().size()))));
      require_clean(phases_, artifact_);
    }
    if (!obstacle.empty())
      return artifact_.audit.findings.push_back(
          {Finding::Severity::kWarning, "old-cpu", "", "not tested: " + obstacle});
    artifact_.audit.findings.push_back(
        {Finding::Severity::kAllowed, "old-cpu", "", "%check has passed on " + cpu.name()});
    artifact_.audit.grade = grade::kTested;
    artifact_.check = "passed";
  });
}

}  // namespace bld::engine
