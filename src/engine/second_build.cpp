#include <fmt/format.h>

#include "builder/mixing.hpp"
#include "builder/phases.hpp"
#include "builder/variant.hpp"
#include "builder/workspace.hpp"
#include "engine/round.hpp"
#include "os/interrupt.hpp"
#include "os/lock.hpp"
#include "store/install.hpp"
#include "store/verify.hpp"

namespace bld::engine {
namespace {

constexpr size_t kDifferencesShown = 40;

void require_same_files(const Artifact& first, const fs::path& first_tree, const store::StagedArtifact& second) {
  Strings differences;
  const auto add = [&](const std::vector<store::Problem>& problems, const std::string& folder) {
    for (const auto& [path, kind, detail] : problems) {
      const char* only = kind == "missing" ? "only in the first build" : "only in the second build";
      differences.push_back(fmt::format("{}{}: {}", folder, path, kind == "changed" ? detail : only));
    }
  };
  add(store::compare_files(first.files, second.artifact.files), "");
  add(store::compare_files(first.root_files, second.artifact.root_files), "<root>/");
  if (differences.empty()) return;

  const size_t count = differences.size();
  if (count > kDifferencesShown) {
    const fs::path list = second.folder / "differences.txt";
    os::write_file(list, join(differences, "\n") + "\n");
    differences.resize(kDifferencesShown);
    differences.push_back(fmt::format("and more: {} lists all", list.string()));
  }
  throw Error::failure(
      fmt::format("two builds differ in {} file{}\n{}", count, count == 1 ? "" : "s", join(differences, "\n")))
      .hint(fmt::format("compare {} with {}", first_tree.string(), second.tree().string()));
}

bool builds_the_same_again(builder::Job job, builder::Machine& machine, const Manifest& first, bool keep_going) {
  job.settings.compile_cache = false;
  // The scripts see this number. The slots stay the same, and keep the user's limit.
  ++job.settings.jobs;
  builder::Phases phases(machine.events, first.name);
  phases.note("building a second time, to compare");
  // A time in seconds must not come out equal by luck.
  os::pause_for(1);
  const os::FileLock lock(machine.store.lock_file(first.name), phases.on_wait());
  const std::vector<builder::Arrival> arrivals = builder::build_job(job, machine, keep_going);
  if (arrivals.empty()) return false;

  bool same = true;
  for (const builder::Arrival& arrival : arrivals) {
    const std::string& level = arrival.artifact.level;
    builder::Phases comparison(machine.events, first.name, level);
    const auto compare = [&] {
      store::StagedArtifact second = arrival.take(arrival.artifact);
      const Artifact& own = *first.find(level);
      if (own.mixing.rule != std::exchange(second.artifact.mixing, own.mixing).rule)
        builder::apply_mixing(second.artifact, second.tree(), machine.store.root());
      store::shorten_first_lines(second, first, machine.store.root());
      require_same_files(own, first.tree(machine.store.prefix(first), level), second);
      comparison.note(fmt::format("reproducible: both builds gave the same {} entries", second.artifact.files.size()));
    };
    same = comparison.run("reproduce", compare).ok() && same;
  }
  if (same) builder::discard_work_folder(machine.store.work_folder(first.name));
  return same;
}

}  // namespace

bool check_reproducible(Run& run) {
  builder::Machine machine(run.store, run.platform, run.events, run.settings.jobs);
  bool same = true;
  for (const auto& name : run.plan.targets) {
    if (!run.jobs.contains(name)) continue;
    const Manifest first = run.store.find(run.plan.directory(run.plan.at(name))).value();
    same = builds_the_same_again(run.jobs.at(name), machine, first, run.request.keep_going) && same;
  }
  return same;
}

}  // namespace bld::engine
