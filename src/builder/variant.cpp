#include "builder/variant.hpp"

#include <fmt/format.h>

#include <atomic>

#include "audit/secrets.hpp"
#include "builder/check.hpp"
#include "builder/finishing.hpp"
#include "builder/lineage.hpp"
#include "builder/mixing.hpp"
#include "builder/phases.hpp"
#include "builder/sections.hpp"
#include "env/script.hpp"
#include "relocate/relocate.hpp"
#include "sched/graph.hpp"
#include "store/artifact.hpp"

namespace bld::builder {
namespace {

// What the variants of a package have in common that are built side by side.
struct Siblings {
  const Job& job;
  Machine& machine;
  Dependencies visible;  // the build closure
  Dependencies linked;   // the run closure
  bool apart = false;    // other processes may be building the other levels
  int count = 1;
  std::atomic<bool> abandoned = false;  // one has failed, and the others stop after their current step
};

// A variant whose sections can start.
struct Prepared {
  Build build;
  Artifact artifact;                 // as far as it is known before the build
  std::vector<os::Access> accesses;  // of the spec's shell macros
};

Artifact begin_artifact(const Workspace& workspace, const Expansion& expansion) {
  const Job& job = workspace.job;
  const Variant& variant = workspace.variant;
  Expectation expected = expect(workspace, expansion.for_one_job);
  if (!job.not_restamped.empty()) expected.lineage.history = "not restamped: " + job.not_restamped;
  return {.level = variant.level,
          .key = variant.key,
          .inputs = variant.inputs,
          .flags = variant.flags,
          .padding = workspace.stage.padding(),
          .sandbox = job.settings.sandbox ? "bubblewrap" : "none",
          .network = expansion.recipe.network,
          .check = "none",
          .sources = job.sources.used,
          .inherited_reads = std::move(expected.inherited_reads),
          .observed = Observed::kAll,
          .earlier_names = std::move(expected.earlier_names),
          .lineage = std::move(expected.lineage)};
}

// A %post may edit the profile scripts, so it finds them in place. Those that it leaves alone stay derived files.
Outcome run_post(const Build& build, Attempt& attempt, Artifact artifact) {
  const Stage& stage = build.stage;
  stage.make_tree();
  drop_copied_records(build);
  artifact.files = build.scan(stage.tree());
  Macros lent = env::profile_files(manifest_with(build, build.recipe, artifact), stage.alias());
  std::erase_if(lent, [&](const auto& file) {
    return !file.first.starts_with("etc/profile.d/") || os::is_present(stage.tree() / file.first);
  });
  store::make_real_folders(stage.tree(), "etc/profile.d");
  for (const auto& [path, text] : lent) os::write_file(stage.tree() / path, text);
  const Outcome outcome = run_section(build, attempt, "post", build.recipe.post);
  stage.make_tree();
  for (const auto& [path, text] : lent) {
    store::make_real_folders(stage.tree(), fs::path(path).parent_path());
    if (os::read_if_exists(stage.tree() / path) == text) fs::remove(stage.tree() / path);
  }
  for (const char* folder : {"etc/profile.d", "etc"}) {
    if (artifact.find(folder) == nullptr) ::rmdir((stage.tree() / folder).c_str());
  }
  return outcome;
}

// The package is then installed without this level, and a run on such a machine adds it.
void leave_to_another_machine(const Build& build, const std::string& cause, Artifact& artifact) {
  const std::string& level = build.variant.level;
  const std::string why = fmt::format("{}, and this machine cannot run {}", cause, level);
  if (&build.variant == build.package().variants.data())
    throw Error::failure(why).hint("build it on a machine that can, or put a lower level first in 'levels'");
  artifact.mixing = {.rule = Mixing::kWithheld, .why = why, .needs_machine = true};
  artifact.kept.clear();
  build.stage.make_tree();
  apply_mixing(artifact, build.stage.tree(), build.root());
  artifact.audit = {{{Finding::Severity::kWarning, event::kNeedsMachine, "",
                      fmt::format("{} needs another machine: {}\n  hint: the same command on a machine that has the "
                                  "level adds it",
                                  level, why)}}};
}

Outcome run_steps(Siblings& siblings, const Build& build, Attempt& attempt, Phases& phases, Artifact& artifact) {
  const Recipe& recipe = build.recipe;
  // A file system's clock is coarse.
  const auto start = fs::file_time_type::clock::now() - std::chrono::seconds(1);
  const auto section = [&](const std::string& name, const std::string& script, const std::string& epilogue = {}) {
    return script.empty() ? Outcome() : phases.run_logged(name, [&] {
      if (name == "install") build.stage.make_tree();
      return name == "post" ? run_post(build, attempt, artifact) : run_section(build, attempt, name, script, epilogue);
    });
  };
  const auto finish_and_audit = [&] {
    const Observations seen = observations_of(build, attempt);
    finish_tree(build, siblings.linked, seen, start, artifact);
    if (const std::string file = attempt.detours.lowered_file(build, artifact); !file.empty())
      return leave_to_another_machine(build, fmt::format("the build runs code that it also installs in {}", file),
                                      artifact);
    artifact.audit =
        artifact.is_withheld() ? audit_of_withheld(artifact) : audit_tree(build, siblings.linked, seen, artifact);
    artifact.seconds = phases.seconds();
    require_clean(phases, artifact);
    if (!artifact.is_withheld() && (!recipe.check.empty() || !recipe.results.empty())) rehearse(build, artifact);
  };
  const std::vector<std::function<Outcome()>> steps{
      [&] { return section("prep", recipe.prep); },
      [&] { return section("build", recipe.build); },
      [&] { return section("install", recipe.install, recipe.clean_up); },
      [&] { return section("post", recipe.post); },
      [&] { return phases.run("audit", finish_and_audit); },
      [&] { return check_variant(build, attempt, phases, artifact); },
      [&] { return record_results(build, attempt, phases, artifact); },
  };
  const sched::Jobserver::Limit limit(build.machine.slots, attempt.most_slots);
  // Up to %install the levels take turns, so that one's configure runs beside another's compiles. From there a variant
  // keeps its slot, or each of its short last steps could wait for the whole %build of another package.
  constexpr size_t kInstallStep = 2;
  std::optional<sched::Jobserver::Slot> slot;
  for (size_t step = 0; step < steps.size(); ++step) {
    if (step <= kInstallStep) slot.emplace(build.machine.slots);
    if (siblings.abandoned) return {Outcome::kFailed};
    if (const Outcome outcome = steps[step](); !outcome.ok()) return outcome;
  }
  return {};
}

void record_reads(const Build& build, const Attempt& attempt, Phases& phases, Artifact& artifact) {
  const Observations seen = observations_of(build, attempt);
  if (!seen.is_exact) {
    std::string cause = "ptrace is denied here";
    for (const auto* list : {&seen.of_scripts, &seen.of_compilers}) {
      const os::Access* gap = find_by(*list, os::Access::Kind::kUnknown, &os::Access::kind);
      if (gap != nullptr && gap->path.size() > 1)
        cause = fmt::format("'{}' got past the observer", gap->path.substr(1));
    }
    if (!attempt.unobserved.empty()) cause = "a program in %" + *attempt.unobserved.begin() + " uses ptrace itself";
    phases.note(cause + ", so any update of the host or edit in the spec folder may rebuild this package", true);
  }
  artifact.reads = reads_of(build, seen);
  artifact.reads.merge(source_reads(build.package(), artifact));
  std::erase_if(artifact.inherited_reads, [&](const auto& read) {
    return artifact.reads.contains(read.first) && artifact.reads.at(read.first) == read.second;
  });
}

store::StagedArtifact harvest(const Build& build, Artifact artifact, const std::map<std::string, bool>& only_appended) {
  const fs::path& root = build.root();
  store::StagedArtifact staged{std::move(artifact), build.folder / "artifact"};
  build.stage.harvest(staged);
  // Only the sandbox keeps %check from writing.
  if (!build.job.settings.sandbox) staged.artifact.files = build.scan(staged.tree());
  relocate::rename_root(staged.root_files(), root, root / staged.artifact.padding, root);
  staged.artifact.root_files = build.scan(staged.root_files());
  build.stage.mark_appended(staged, only_appended);
  for (const Finding& finding : audit::find_secrets(staged.root_files(), staged.artifact.root_files)) {
    if (finding.severity == Finding::Severity::kError) throw Error::failure("<root>/" + describe(finding));
    staged.artifact.audit.findings.push_back(finding);
  }
  complete_lineage(staged, root);
  return staged;
}

void remember_cost(const Job& job, Attempt& attempt, const Artifact& artifact, const History& earlier) {
  History now{.memory = std::max({attempt.memory["prep"], attempt.memory["build"], attempt.memory["install"]})};
  for (const auto& phase : artifact.seconds) now.seconds += phase.second;
  // What came from the compile cache says nothing of what a compiler needs.
  if (artifact.audit.cache_hits + artifact.audit.other_hits > 0) now.memory = std::max(now.memory, earlier.memory);
  write_history(job.settings, job.package().name, now);
}

// Expands the spec and lays out the sources. Siblings share those, so they take turns. Nothing after a failure.
std::shared_ptr<const Prepared> prepare_variant(const Siblings& siblings, const Variant& variant, Phases& phases) {
  const Job& job = siblings.job;
  std::shared_ptr<const Prepared> prepared;
  phases.run("unpack", [&] {
    const fs::path work = siblings.machine.store.work_folder(job.package().name);
    discard_workspace(work, variant.level);
    Workspace workspace = make_workspace(job, siblings.machine, variant, siblings.visible, siblings.apart, work);
    fs::create_symlink(workspace.log, log_link(work, variant.level));
    Expansion expansion = expand(workspace);
    const Recipe& recipe = expansion.recipe;
    Artifact artifact = begin_artifact(workspace, expansion);
    // Its mistakes should not wait for the end of the build.
    job.toolfiles.fillable(manifest_with(workspace, recipe, artifact));
    job.sources.pack_into(workspace.source_folder(), recipe.unpackings);
    for (const Unpacking& unpacking : recipe.unpackings) job.sources.unpack(unpacking, workspace.unpacked_folder());
    prepared = std::make_shared<const Prepared>(
        Prepared{set_up(std::move(workspace), recipe), std::move(artifact), std::move(expansion.accesses)});
    phases.offer_shell();
  });
  return prepared;
}

// Waits for slots. It starts again after a lack of memory, with fewer jobs, when a section has wanted ptrace, and
// for a detour. The workspace stays whole until the arrival is taken. Nothing after a failure, which `phases` reports.
std::optional<Arrival> build_variant(Siblings& siblings, std::shared_ptr<const Prepared> prepared, Phases& phases) {
  const Job& job = siblings.job;
  const int jobs = job.settings.jobs;
  const History earlier = read_history(job.settings, job.package().name);
  Attempt attempt{jobs_that_fit(job.settings, earlier),
                  siblings.count > jobs ? jobs : (jobs + siblings.count - 1) / siblings.count};
  if (attempt.most_slots < jobs) {
    phases.note(fmt::format("going down to -j{}: one process took {} at its latest build", attempt.most_slots,
                            format_bytes(earlier.memory)));
  }
  Artifact artifact;
  for (;; prepared = prepare_variant(siblings, prepared->build.variant, phases)) {
    if (!prepared) return std::nullopt;
    artifact = prepared->artifact;
    append(attempt.accesses, prepared->accesses);
    attempt.only_appended.clear();
    attempt.detours.tell_shim(prepared->build);
    const Outcome outcome = run_steps(siblings, prepared->build, attempt, phases, artifact);
    if (outcome.ok()) break;
    if (outcome.kind == Outcome::kFailed) return std::nullopt;
    if (outcome.kind == Outcome::kIllegalInstruction) {
      const std::string program =
          attempt.died_in.empty() ? "a program" : fs::path(attempt.died_in[0]).filename().string();
      const std::string cause = program + " has died of an illegal instruction in the build";
      if (attempt.detours.add(prepared->build, attempt.died_in)) {
        phases.note(cause + "; starting again, with that tool at a level that runs here");
        continue;
      }
      if (!phases.run("audit", [&] { leave_to_another_machine(prepared->build, cause, artifact); }).ok())
        return std::nullopt;
      break;
    }
    if (outcome.kind != Outcome::kOutOfMemory) continue;
    attempt.most_slots /= 2;
    phases.note(fmt::format("a program was killed or ran out of memory; starting again with -j{}", attempt.most_slots),
                true);
  }
  const Build& build = prepared->build;
  record_reads(build, attempt, phases, artifact);
  artifact.seconds = phases.seconds();
  remember_cost(job, attempt, artifact, earlier);
  return Arrival{describe_package(job.plan, job.package(), build.recipe, build.paths),
                 std::move(artifact),
                 build.stage.tree(),
                 build.log,
                 true,
                 [prepared, appended = std::move(attempt.only_appended)](const Artifact& agreed) {
                   return harvest(prepared->build, agreed, appended);
                 }};
}

}  // namespace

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
