#include "engine/job_build.hpp"

#include <unistd.h>
#include "sched/graph.hpp"

namespace bld::engine {

bool JobBuild::run(bool keep_going, bool may_resume) {
  const Package& package = job_.package();
  const fs::path folder = machine_.store.work_folder(package.name);
  std::optional<os::TempDir> kept;
  const auto set_up = [&] {
    visible_ = machine_.installed(job_.plan, job_.plan.build_closure(package));
    linked_ = machine_.installed(job_.plan, job_.plan.run_closure(package));
    const auto is_kept = [&](const std::string& level) {
      return ::access((folder / level / kKeptRecord).c_str(), W_OK) == 0;
    };
    if (may_resume && std::ranges::any_of(job_.levels, is_kept))
      fs::rename(folder, kept.emplace(folder.parent_path()) / "work");
    discard_workspaces();
    for (const auto& level : only_.empty() ? job_.levels : Strings{only_}) {
      builds_.emplace_back(job_, machine_, package.variant_for(level), visible_, linked_, !only_.empty());
    }
  };
  if (!Phases(machine_.events, package.name, only_).run("setup", set_up).ok()) return false;
  {
    const sched::Jobserver::Slot slot(machine_.slots);
    if (!std::ranges::all_of(builds_, [](VariantBuild& build) { return build.prepare().ok(); })) return false;
  }

  for (size_t i = 0; kept && i < job_.levels.size(); ++i) {
    const auto resume = [&] {
      std::next(builds_.begin(), static_cast<long>(i))->resume(*kept / "work" / job_.levels[i]);
    };
    if (!Phases(machine_.events, package.name, job_.levels[i]).run("resume", resume).ok()) return false;
  }
  kept.reset();
  Siblings siblings{static_cast<int>(builds_.size())};
  std::vector<sched::Task> tasks;
  for (VariantBuild& build : builds_) {
    tasks.push_back({[keep_going, &siblings, &build] {
      const bool ok = build.build(siblings).ok();
      if (!ok && !keep_going) siblings.abandoned = true;
      return ok;
    }});
  }
  if (sched::run_tasks(tasks, {job_.settings.jobs > 1 ? siblings.count : 1}, keep_going)) return true;
  if (std::ranges::any_of(builds_, &VariantBuild::is_refused)) std::ranges::for_each(builds_, &VariantBuild::keep);
  return false;
}

std::vector<Arrival> JobBuild::arrivals() {
  std::vector<Arrival> all;
  for (VariantBuild& build : builds_) all.push_back(build.arrival());
  return all;
}

void JobBuild::discard_workspaces() const {
  const fs::path folder = machine_.store.work_folder(job_.package().name);
  only_.empty() ? Workspace::discard_all(folder) : Workspace::discard(folder, only_);
}

void require_build_tools(const BuildSettings& settings) {
  if (settings.sandbox) sandbox::require_available();
  if (!os::find_program("patchelf")) {
    throw Error::failure("bld needs patchelf, and it is not in PATH").hint("install the package patchelf");
  }
}

bool install_arrivals(const Job& job, Machine& machine, const std::optional<Manifest>& installed,
                      std::vector<Arrival> arrivals) {
  const Assembly assembly{machine.store,        job.package(),  job.toolfiles,
                          job.settings.libexec, machine.events, machine.platform.sysroot()};
  return assemble(assembly, installed, std::move(arrivals)).has_value();
}

}  // namespace bld::engine
