#include "engine/variant_build.hpp"

#include <fmt/format.h>
#include <span>

#include "audit/audit.hpp"
#include "audit/calls.hpp"
#include "audit/secrets.hpp"
#include "engine/describe.hpp"
#include "engine/history.hpp"
#include "engine/lineage.hpp"
#include "engine/verdict.hpp"
#include "engine/witness.hpp"
#include "env/profile.hpp"
#include "finish/debug_info.hpp"
#include "finish/repeatable_files.hpp"
#include "finish/runpath.hpp"
#include "store/artifact.hpp"

namespace bld::engine {

VariantBuild::VariantBuild(const Job& job, Machine& machine, const Variant& variant, const Dependencies& visible,
                           const Dependencies& linked, bool apart)
    : job_(job),
      machine_(machine),
      package_(job.package()),
      variant_(variant),
      visible_(visible),
      linked_(linked),

      workspace_(job, machine, variant, visible, apart, machine.store.work_folder(package_.name)),
      phases_(machine.events, job.package().name, variant.level, workspace_.log()),
      sections_(job, machine, workspace_, recipe_, phases_),
      artifact_{.level = variant.level,
                .key = variant.key,
                .inputs = variant.inputs,
                .flags = variant.flags,
                .padding = workspace_.stage().padding(),
                .sandbox = job.settings.sandbox ? "bubblewrap" : "none",
                .check = "none",
                .sources = job.sources.used,
                .observed = true} {
  workspace_.start_log();
}

Outcome VariantBuild::prepare() {
  return phases_.run("unpack", [&] {
    Workspace::Expansion expansion = workspace_.expand();
    recipe_ = std::move(expansion.recipe);
    for_one_job_ = std::move(expansion.for_one_job);
    artifact_.lineage = plan_lineage(job_, variant_, for_one_job_, workspace_, visible_);
    if (job_.not_restamped.contains(variant_.level))
      artifact_.lineage.history = "not restamped: " + job_.not_restamped.at(variant_.level);
    artifact_.network = recipe_.network;
    // Its mistakes should not wait for the end of the build.
    job_.toolfiles.fillable(manifest_with_own_tree());
    job_.sources.pack_into(workspace_.source_folder(), recipe_.unpackings);
    for (const Unpacking& unpacking : recipe_.unpackings) {
      job_.sources.unpack(unpacking, workspace_.unpacked_folder());
    }
    workspace_.prepare(recipe_);
    phases_.offer_shell();
  });
}

Outcome VariantBuild::section(const std::string& name, const std::string& script, const std::string& epilogue) {
  if (script.empty()) return {};
  return phases_.run_logged(name, [&] {
    if (name == "install") workspace_.stage().make_tree();
    return sections_.run(name, script, epilogue);
  });
}

Outcome VariantBuild::attempt(const Siblings& siblings, int most_jobs) {
  const sched::Jobserver::Limit limit(machine_.slots, most_jobs);
  const int jobs = job_.settings.jobs;
  sections_.set_slots({most_jobs, siblings.count > jobs ? jobs : (jobs + siblings.count - 1) / siblings.count});
  const std::vector<std::function<Outcome()>> steps{
      [&] { return prep(); },
      [&] { return section("build", recipe_.build); },
      [&] { return section("install", recipe_.install, recipe_.clean_up); },
      [&] { return post(); },
      [&] {
        return phases_.run("audit", [&] {
          if (!finished_) finish_tree();
          finished_ = true;
          audit();
        });
      },
      [&] { return check(); },
      [&] { return results(); },
  };
  constexpr size_t kAuditStep = 4;
  for (const auto& step : std::span(steps).subspan(resumed_ ? kAuditStep : 0)) {
    // One for each step, so that the levels take turns, and one's configure runs beside another's compiles.
    const sched::Jobserver::Slot slot(machine_.slots);
    if (siblings.abandoned) return {Outcome::kFailed};
    if (const Outcome outcome = step(); !outcome.ok()) return outcome;
  }
  return {};
}

Outcome VariantBuild::build(Siblings& siblings) {
  const BuildSettings& settings = job_.settings;
  const History earlier = read_history(settings, package_.name);
  int most_jobs = jobs_that_fit(settings, earlier);
  if (most_jobs < settings.jobs) {
    phases_.note(fmt::format("going down to -j{}: one process took {} at its latest build", most_jobs,
                             format_bytes(earlier.memory)));
  }
  Outcome outcome = attempt(siblings, most_jobs);
  while (outcome.kind == Outcome::kOutOfMemory) {
    most_jobs /= 2;
    phases_.note(fmt::format("a program was killed or ran out of memory; starting again with -j{}", most_jobs), true);
    outcome = phases_.run("unpack", [&] { workspace_.start_over(); });
    if (outcome.ok()) outcome = attempt(siblings, most_jobs);
  }
  if (!outcome.ok()) return outcome;

  artifact_.seconds = phases_.seconds();
  if (resumed_) return outcome;
  History now{.memory = std::max({sections_.memory("prep"), sections_.memory("build"), sections_.memory("install")})};
  for (const auto& phase : artifact_.seconds) now.seconds += phase.second;
  // What came from the compile cache says nothing of what a compiler needs.
  if (artifact_.audit.cache_hits > 0) now.memory = std::max(now.memory, earlier.memory);
  write_history(settings, package_.name, now);
  return outcome;
}

// A %post may edit the profile scripts, so it finds them in place. Those that it leaves alone stay derived files.
Outcome VariantBuild::post() {
  if (recipe_.post.empty()) return {};
  return phases_.run_logged("post", [&] {
    const Stage& stage = workspace_.stage();
    stage.make_tree();
    drop_copied_records();
    std::map<std::string, std::string> lent;
    if (has_text(recipe_.post, "profile.d")) {
      artifact_.files = store::scan_tree(stage.tree(), machine_.store.root());
      lent = env::profile_files(manifest_with_own_tree(), stage.alias());
      std::erase_if(lent, [&](const auto& file) {
        return !file.first.starts_with("etc/profile.d/") || os::is_present(stage.tree() / file.first);
      });
      store::make_real_folders(stage.tree(), "etc/profile.d");
    }
    for (const auto& [path, text] : lent) os::write_file(stage.tree() / path, text);
    const Outcome outcome = sections_.run("post", recipe_.post);
    stage.make_tree();
    for (const auto& [path, text] : lent) {
      store::make_real_folders(stage.tree(), fs::path(path).parent_path());
      if (os::read_if_exists(stage.tree() / path) == text) fs::remove(stage.tree() / path);
    }
    return outcome;
  });
}

void VariantBuild::audit() {
  if (artifact_.is_withheld()) {
    artifact_.audit = {{{Finding::Severity::kWarning, "mixing", "",
                         fmt::format("the baseline serves at {}: {}\n  hint: give that package '## VECTORIZE', or "
                                     "'## MIXES_LEVELS' if the difference is harmless",
                                     variant_.level, artifact_.mixing.why)}}};
    return artifact_.audit.settle_grade();
  }
  const Stage& stage = workspace_.stage();
  audit::VariantInput input{.level = variant_.level,
                            .cuda_archs = package_.cuda_archs,
                            .tree = stage.tree(),
                            .final_tree = stage.final_tree(),
                            .root = machine_.store.root(),
                            .padding = stage.padding(),
                            .upstreams = stage.upstreams(),
                            .shim_folder = workspace_.shim_folder(),
                            .build_dir = workspace_.build_folder(),
                            .seen_build_dir = workspace_.paths().build,
                            .host_libraries = package_.host_libraries,
                            .dispatches = recipe_.dispatches,
                            .expect = recipe_.expect,
                            .bypassed_headers = sections_.observations().bypassed_headers()};
  input.system = machine_.platform.sysroot();
  for (const Manifest* dependency : linked_.packages) {
    input.dependencies.push_back(audit::Provider::of(*dependency, machine_.store.root(), variant_.level));
  }
  for (const Dependency& system : linked_.system) input.dependencies.push_back(audit::Provider::of(system));
  const auto debug = artifact_.audit.debug;
  artifact_.audit = audit::audit_variant(input);
  artifact_.audit.debug = debug;
  append(artifact_.audit.findings, audit::find_secrets(stage.tree(), artifact_.files));
  append(artifact_.audit.findings, copied_stand_ins());
  audit::hide_secrets(artifact_.audit);
  artifact_.seconds = phases_.seconds();
  require_clean(phases_, artifact_);
}

// With those of the dependencies, so that an artifact answers for itself wherever it goes.
void VariantBuild::record_reads(Artifact& artifact) {
  std::set<std::string> names;
  for (const audit::Call& call : audit::read_calls(workspace_.shim_folder())) names.insert(call.compiler);
  const Observations observations = sections_.observations();
  if (!observations.is_exact()) {
    phases_.note(
        "ptrace is denied here, so there is no compile cache, and any update of the host or edit in the spec "
        "folder may rebuild this package",
        true);
  }
  artifact.reads = observations.reads(names);
  artifact.reads.merge(source_reads(package_, artifact));
  inherit_reads(artifact, job_, visible_);
}

store::StagedArtifact VariantBuild::take(Artifact artifact) {
  const fs::path& root = machine_.store.root();
  record_reads(artifact);
  store::StagedArtifact staged{std::move(artifact), workspace_.folder() / "artifact"};
  workspace_.stage().harvest(staged);
  // Only the sandbox keeps %check from writing.
  if (!job_.settings.sandbox) staged.artifact.files = store::scan_tree(staged.tree(), root);
  store::unpad_paths(staged.root_files(), root, root, staged.artifact.padding);
  staged.artifact.root_files = store::scan_tree(staged.root_files(), root);
  workspace_.stage().mark_appended(staged, sections_.appended_files());
  for (const Finding& finding : audit::find_secrets(staged.root_files(), staged.artifact.root_files)) {
    if (finding.severity == Finding::Severity::kError) throw Error::failure("<root>/" + describe(finding));
    staged.artifact.audit.findings.push_back(finding);
  }
  complete_lineage(staged, job_, given_to(job_, recipe_, workspace_));
  return staged;
}

Arrival VariantBuild::arrival() {
  return {.manifest = manifest(),
          .artifact = artifact_,
          .tree = workspace_.stage().tree(),
          .log = workspace_.log(),
          .has_shell = true,
          .take = [this](const Artifact& artifact) { return take(artifact); }};
}

Manifest VariantBuild::manifest() const { return describe_package(job_.plan, package_, recipe_, workspace_.paths()); }

// As if it were installed with this variant, which is all that an environment for this level looks at.
Manifest VariantBuild::manifest_with_own_tree() const {
  Manifest own = manifest();
  own.variants = {artifact_};
  own.variants.front().level = package_.variants.front().level;
  if (own.variants.front().level != variant_.level) own.variants.push_back(artifact_);
  return own;
}

}  // namespace bld::engine
