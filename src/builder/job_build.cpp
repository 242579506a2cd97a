#include "builder/job_build.hpp"

#include <fmt/format.h>

#include "builder/variant.hpp"
#include "sched/graph.hpp"

namespace bld::builder {

std::vector<Arrival> build_job(const Job& job, Machine& machine, bool keep_going, const std::string& only) {
  const Package& package = job.package();
  const Strings levels = only.empty() ? job.levels : Strings{only};
  // The workspaces refer to it, and so the arrivals keep it.
  const std::shared_ptr<Siblings> siblings(
      new Siblings{.job = job, .machine = machine, .apart = !only.empty(), .count = static_cast<int>(levels.size())});
  std::vector<Phases> phases;
  const auto set_up = [&] {
    siblings->visible = machine.installed(job.plan, job.plan.build_closure(package));
    siblings->linked = machine.installed(job.plan, job.plan.run_closure(package));
    if (only.empty()) discard_work_folder(machine.store.work_folder(package.name));
    for (const auto& level : levels) {
      const fs::path log = log_file(machine.store, package, level);
      os::write_file(log,
                     fmt::format("bld: {} {} for {}, hash {}\n", package.name, package.version, level, package.hash));
      phases.emplace_back(machine.events, package.name, level, log);
    }
  };
  if (!Phases(machine.events, package.name, only).run("setup", set_up).ok()) return {};

  std::vector<Arrival> arrivals(levels.size());
  std::vector<sched::Task> tasks;
  for (size_t i = 0; i < levels.size(); ++i) {
    const sched::Jobserver::Slot slot(machine.slots);
    const auto prepared = prepare_variant(*siblings, package.variant_for(levels[i]), phases[i]);
    if (!prepared) return {};
    tasks.push_back({[&, prepared, i] {
      std::optional<Arrival> arrival = build_variant(*siblings, prepared, phases[i]);
      if (!arrival && !keep_going) siblings->abandoned = true;
      if (!arrival) return false;
      arrivals[i] = std::move(*arrival);
      arrivals[i].take = [siblings, take = arrivals[i].take](const Artifact& artifact) { return take(artifact); };
      return true;
    }});
  }
  if (!sched::run_tasks(tasks, {job.settings.jobs > 1 ? siblings->count : 1}, keep_going)) return {};
  return arrivals;
}

void require_build_tools(const BuildSettings& settings) {
  if (settings.sandbox) sandbox::require_available();
  if (!os::find_program("patchelf")) {
    throw Error::failure("bld needs patchelf, and it is not in PATH").hint("install the package patchelf");
  }
}

}  // namespace bld::builder
