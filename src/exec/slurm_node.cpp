#include "exec/slurm_node.hpp"

#include <unistd.h>

#include "builder/phases.hpp"
#include "builder/variant.hpp"
#include "builder/workspace.hpp"
#include "os/interrupt.hpp"
#include "store/lease.hpp"

namespace bld::exec::slurm {
namespace {

class NodeRun {
 public:
  NodeRun(const builder::Job& job, const std::string& level, builder::Machine& machine)
      : job_(job), level_(level), machine_(machine) {}

  bool run() {
    builder::Phases phases(machine_.events, package_.name, level_);
    if (const std::string node = os::get_env("SLURMD_NODENAME"); !node.empty()) phases.note("started on " + node);
    // The levels of a package share its lock, which keeps local builds out.
    const os::FileLock of_package(store_.lock_file(package_.name), phases.on_wait(), os::FileLock::Mode::kShared);
    const os::FileLock of_level(store_.lock_file(package_.name + "@" + level_), phases.on_wait());
    const auto check_node = [&] {
      builder::require_build_tools(job_.settings);
      machine_.platform.require_same(job_.plan);
    };
    if (!phases.run("node", check_node).ok()) return false;

    for (const Package& package : job_.plan.packages()) {
      if (!package.system) look_afresh(store_.root(), store_.root() / job_.plan.directory(package));
    }
    if (contains(missing_levels(installed()), level_) && !shelf(level_).is_filled()) {
      const std::vector<builder::Arrival> built = builder::build_job(job_, machine_, false, level_);
      if (built.empty() || !phases.run("shelve", [&] { shelf(level_).put(built[0]); }).ok()) return false;
      builder::discard_workspace(store_.work_folder(package_.name), level_);
    }
    return install_if_complete();
  }

 private:
  Shelf shelf(const std::string& level) const { return {store_, package_, package_.variant_for(level)}; }

  // Whether the package has been installed since the job was made, by its other levels or by another run.
  bool has_moved_on() const { return builder::installed_mark(job_) != job_.replaces; }

  std::optional<Manifest> installed() const {
    std::optional<Manifest> found = store_.find(job_.plan.directory(package_));
    return found && found->hash == package_.hash && (job_.joins || has_moved_on()) ? found : std::nullopt;
  }

  Strings missing_levels(const std::optional<Manifest>& present) const {
    Strings levels = job_.levels;
    if (!present || !has_moved_on()) return levels;
    std::erase_if(levels,
                  [&](const auto& level) { return builder::has_variant(*present, package_.variant_for(level)); });
    return levels;
  }

  bool install_if_complete() {
    const os::FileLock alone(store_.lock_file(package_.name + "@install"));
    const fs::path directory = job_.plan.directory(package_);
    look_afresh(store_.root(), store_.root() / directory);
    store::recover(store_, directory);
    const std::optional<Manifest> present = installed();
    const Strings levels = missing_levels(present);
    if (!std::ranges::all_of(levels, [&](const auto& level) { return shelf(level).is_filled(); })) return true;

    std::vector<builder::Arrival> arrivals;
    for (const auto& level : levels)
      arrivals.push_back(shelf(level).arrival(builder::log_file(store_, package_, level)));
    // With none, another level has installed them while this one was still clearing its workspace.
    const bool ok = arrivals.empty() || engine::assemble(job_, machine_, present, std::move(arrivals));
    // Artifacts that were refused are built again by the next run.
    for (const auto& level : levels) shelf(level).clear();
    ::rmdir(store_.work_folder(package_.name).c_str());
    return ok;
  }

  const builder::Job& job_;
  const Package& package_ = job_.package();
  const std::string& level_;
  builder::Machine& machine_;
  const store::Store& store_ = machine_.store;
  store::Lease lease_{store_, job_.plan.directories()};
};

}  // namespace

bool run_on_node(const Order& order, const std::string& level, EventStream& events) {
  events.listen([file = order.events_file(level)](const Event& event) { os::append_file(file, write_event(event)); });
  try {
    const builder::Job job = order.job();
    if (!contains(job.levels, level)) throw Error::usage("the job has no level " + level);
    const store::Store store(job.settings.root, job.settings.upstreams);
    platform::Platform platform(job.settings);
    builder::Machine machine(store, platform, events, job.settings.jobs);
    const bool ok = NodeRun(job, level, machine).run();
    events.emit(event::RunFinished{ok});
    return ok;
  } catch (...) {
    events.emit(event::RunFinished{false, os::interrupt_signal() != 0});
    throw;
  }
}

}  // namespace bld::exec::slurm
