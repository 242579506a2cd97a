#include "engine/variant_build.hpp"

#include <fmt/core.h>

#include "audit/audit.hpp"
#include "audit/calls.hpp"
#include "audit/secrets.hpp"
#include "engine/describe.hpp"
#include "engine/history.hpp"
#include "engine/out_of_memory.hpp"
#include "engine/verdict.hpp"
#include "env/profile.hpp"
#include "finish/debug_info.hpp"
#include "finish/repeatable_files.hpp"
#include "finish/runpath.hpp"
#include "isa/cpu.hpp"
#include "store/artifact.hpp"

namespace bld::engine {

VariantBuild::VariantBuild(const Context& context, const Package& package, const Variant& variant,
                           const Dependencies& visible, const Dependencies& linked, const Sources& sources)
    : context_(context),
      package_(package),
      variant_(variant),
      visible_(visible),
      linked_(linked),
      sources_(sources),
      workspace_(context, package, variant, visible),
      phases_(context.events, package.name, variant.level, workspace_.log()),
      artifact_{{.level = variant.level,
                 .key = variant.key,
                 .inputs = variant.inputs,
                 .flags = variant.flags,
                 .padding = workspace_.stage().padding(),
                 .sandbox = context.settings.sandbox ? "bubblewrap" : "none",
                 .check = "none",
                 .sources = sources.used(),
                 .observed = true},
                workspace_.folder() / "artifact"} {}

bool VariantBuild::prepare() {
  return phases_.run("unpack", [&] {
    recipe_ = workspace_.expand();
    artifact_.artifact.network = recipe_.network;
    // Its mistakes should not wait for the end of the build.
    context_.snapshot.toolfiles_of(package_).fillable(manifest_with_own_tree());
    sources_.copy_to(workspace_.source_folder(), recipe_.unpackings);
    for (const Unpacking& unpacking : recipe_.unpackings) {
      sources_.unpack(unpacking, workspace_.unpacked_folder());
    }
    workspace_.prepare(recipe_);
    phases_.offer_shell();
  });
}

bool VariantBuild::prep_for(const std::vector<VariantBuild*>& others) {
  prep_done_ = true;
  return phases_.run_logged("prep", [&] {
    workspace_.run_shared_prep(recipe_.prep);
    warn_of_idle_edits("prep");
    for (VariantBuild* other : others) {
      other->workspace_.take_prep_of(workspace_);
      other->prep_done_ = true;
    }
  });
}

void VariantBuild::warn_of_idle_edits(const std::string& section) {
  for (const auto& place : workspace_.idle_edits_of(section)) {
    phases_.note(place + ": this edit in place changed no file; the sources may no longer hold its pattern", true);
  }
}

bool VariantBuild::section(const std::string& name, const std::string& script, const std::string& epilogue) {
  const bool ok = script.empty() || phases_.run_logged(name, [&] {
    if (name == "install") workspace_.stage().make_tree();
    try {
      memory_ = std::max(memory_, workspace_.run_section(name, script, epilogue));
      warn_of_idle_edits(name);
    } catch (const OutOfMemory& error) {
      if (most_jobs_ == 1) throw error.hint("a program was killed or ran out of memory, with only one job running");
      wants_retry_ = true;
    }
  });
  return ok && !wants_retry_;
}

bool VariantBuild::attempt(Siblings& siblings) {
  const sched::Jobserver::Limit limit(context_.jobs, most_jobs_);
  const sched::Jobserver::Slot slot(context_.jobs);
  const int jobs = context_.settings.jobs;
  workspace_.set_job_manners({.share = siblings.count > jobs ? jobs : (jobs + siblings.count - 1) / siblings.count,
                              .step_aside = ++siblings.started <= siblings.count - jobs});
  const std::vector<std::function<bool()>> steps{
      [&] { return prep_done_ || section("prep", recipe_.prep); },
      [&] { return section("build", recipe_.build); },
      [&] { return section("install", recipe_.install, recipe_.clean_up); },
      [&] { return post(); },
      [&] { return phases_.run("audit", [&] { audit(); }); },
      [&] { return check(); },
  };
  return std::all_of(steps.begin(), steps.end(), [&](const auto& step) { return !siblings.abandoned && step(); });
}

bool VariantBuild::build(Siblings& siblings) {
  const Settings& settings = context_.settings;
  const History earlier = read_history(settings, package_.name);
  most_jobs_ = jobs_that_fit(settings, earlier);
  if (most_jobs_ < settings.jobs) {
    phases_.note(fmt::format("going down to -j{}: one process took {} at its latest build", most_jobs_,
                             format_bytes(earlier.memory)));
  }
  while (!attempt(siblings)) {
    if (!std::exchange(wants_retry_, false)) return false;
    most_jobs_ /= 2;
    phases_.note(fmt::format("a program was killed or ran out of memory; starting again with -j{}", most_jobs_), true);
    prep_done_ = false;
    if (!phases_.run("unpack", [&] { workspace_.start_over(); })) return false;
  }
  History now{.memory = memory_};
  for (const auto& phase : phases_.seconds()) now.seconds += phase.second;
  // What came from the compile cache says nothing of what a compiler needs.
  if (artifact_.artifact.audit.cache_hits > 0) now.memory = std::max(now.memory, earlier.memory);
  write_history(settings, package_.name, now);
  return true;
}

// A %post may edit the profile scripts, so it finds them in place. Those that it leaves alone stay derived files.
bool VariantBuild::post() {
  return recipe_.post.empty() || phases_.run_logged("post", [&] {
    const Stage& stage = workspace_.stage();
    stage.make_tree();
    std::map<std::string, std::string> lent;
    if (has_text(recipe_.post, "profile.d")) {
      artifact_.artifact.files = store::scan_tree(stage.tree(), context_.store.root());
      lent = env::profile_files(manifest_with_own_tree(), stage.alias());
      std::erase_if(lent, [&](const auto& file) {
        return !file.first.starts_with("etc/profile.d/") || os::is_present(stage.tree() / file.first);
      });
      store::make_real_folders(stage.tree(), "etc/profile.d");
    }
    for (const auto& [path, text] : lent) os::write_file(stage.tree() / path, text);
    workspace_.run_section("post", recipe_.post);
    stage.make_tree();
    for (const auto& [path, text] : lent) {
      store::make_real_folders(stage.tree(), fs::path(path).parent_path());
      if (os::read_if_exists(stage.tree() / path) == text) fs::remove(stage.tree() / path);
    }
  });
}

void VariantBuild::finish_tree() {
  const Stage& stage = workspace_.stage();
  const fs::path& root = context_.store.root();
  stage.make_tree();
  store::normalize_modes(stage.tree());
  // Before patchelf: objcopy can damage a file whose segments patchelf has moved.
  artifact_.artifact.audit.debug = finish::apply_debug_policy(stage.tree(), recipe_.debug_info);
  finish::settle_archives(stage.tree(), {workspace_.source_folder(), workspace_.unpacked_folder()});
  finish::RunpathContext runpaths{variant_.level,           stage.tree(),    stage.final_tree(), root, stage.padding(),
                                  workspace_.paths().build, linked_.packages};
  for (const Dependency& system : linked_.system) runpaths.system_prefixes.emplace_back(system.system_prefix);
  runpaths.upstreams = stage.upstreams();
  finish::set_runpaths(runpaths);
  for (const fs::path& upstream : stage.upstreams()) {
    store::rename_root(stage.tree(), stage.final_tree(), upstream / context_.plan.arch, root / context_.plan.arch);
  }
  store::unpad_paths(stage.tree(), stage.final_tree(), root, stage.padding());
  artifact_.artifact.files = store::scan_tree(stage.tree(), root);
  artifact_.artifact.library_dirs = store::library_dirs(artifact_.artifact.files);
}

void VariantBuild::audit() {
  finish_tree();
  const Stage& stage = workspace_.stage();
  audit::VariantInput input{.level = variant_.level,
                            .cuda_archs = package_.cuda_archs,
                            .tree = stage.tree(),
                            .final_tree = stage.final_tree(),
                            .root = context_.store.root(),
                            .padding = stage.padding(),
                            .shim_folder = workspace_.shim_folder(),
                            .build_dir = workspace_.build_folder(),
                            .seen_build_dir = workspace_.paths().build,
                            .host_libraries = package_.host_libraries,
                            .dispatches = recipe_.dispatches,
                            .expect = recipe_.expect,
                            .bypassed_headers = workspace_.observations().bypassed_headers()};
  for (const Manifest* dependency : linked_.packages) {
    const fs::path prefix = context_.store.prefix(*dependency);
    input.dependencies.push_back({dependency->name, prefix, dependency->tree(prefix, variant_.level),
                                  dependency->artifact_for(variant_.level).library_dirs});
  }
  for (const Dependency& system : linked_.system) {
    input.dependencies.push_back({system.name, system.system_prefix, system.system_prefix, {"lib", "lib64"}, true});
  }
  const auto debug = artifact_.artifact.audit.debug;
  artifact_.artifact.audit = audit::audit_variant(input);
  artifact_.artifact.audit.debug = debug;
  append(artifact_.artifact.audit.findings, audit::find_secrets(stage.tree(), artifact_.artifact.files));
  audit::hide_secrets(artifact_.artifact.audit);
  Verdict(phases_, artifact_.artifact).require_clean();
}

bool VariantBuild::check() {
  if (recipe_.check.empty()) return true;
  if (!isa::can_run(variant_.level)) {
    artifact_.artifact.check = "skipped";
    phases_.note(fmt::format("%check is skipped: this machine cannot run {}", variant_.level));
    return true;
  }
  artifact_.artifact.check = "passed";
  return phases_.run_logged("check", [&] {
    artifact_.artifact.check_memory = workspace_.run_check(recipe_.check, manifest_with_own_tree());
  });
}

bool VariantBuild::compare(const fs::path& baseline_tree) {
  return Verdict(phases_, artifact_.artifact).compare(baseline_tree, tree());
}

// With those of the dependencies, so that an artifact answers for itself wherever it goes.
void VariantBuild::record_reads() {
  std::set<std::string> names;
  for (const audit::Call& call : audit::read_calls(workspace_.shim_folder())) names.insert(call.compiler);
  const Observations observations = workspace_.observations();
  if (!observations.is_exact()) {
    phases_.note(
        "ptrace is denied here, so there is no compile cache, and any update of the host or edit in the spec "
        "folder may rebuild this package",
        true);
  }
  Reads& reads = artifact_.artifact.reads = observations.reads(names);
  reads.merge(source_reads(package_, artifact_.artifact));
  for (const Manifest* dependency : visible_.packages) {
    const Artifact& artifact = dependency->artifact_for(variant_.level);
    const Reads of_sources = source_reads(context_.plan.at(dependency->name), artifact);
    for (const auto& [key, state] : artifact.observed ? artifact.reads : of_sources) add_read(reads, key, state);
  }
}

store::StagedArtifact VariantBuild::take_artifact() {
  const fs::path& root = context_.store.root();
  record_reads();
  workspace_.stage().harvest(artifact_);
  // Only the sandbox keeps %check from writing.
  if (!context_.settings.sandbox) artifact_.artifact.files = store::scan_tree(artifact_.tree(), root);
  store::unpad_paths(artifact_.root_files(), root, root, artifact_.artifact.padding);
  artifact_.artifact.root_files = store::scan_tree(artifact_.root_files(), root);
  workspace_.stage().mark_appended(artifact_, workspace_.appended_files());
  for (const Finding& finding : audit::find_secrets(artifact_.root_files(), artifact_.artifact.root_files)) {
    if (finding.severity == Finding::Severity::kError) throw Error::failure("<root>/" + describe(finding));
    artifact_.artifact.audit.findings.push_back(finding);
  }
  artifact_.artifact.seconds = phases_.seconds();
  return artifact_;
}

Manifest VariantBuild::manifest() const {
  return describe_package(context_.plan, package_, recipe_, workspace_.paths());
}

// As if it were installed with this variant, which is all that an environment for this level looks at.
Manifest VariantBuild::manifest_with_own_tree() const {
  Manifest own = manifest();
  own.variants = {artifact_.artifact};
  own.variants.front().level = package_.variants.front().level;
  if (own.variants.front().level != variant_.level) own.variants.push_back(artifact_.artifact);
  return own;
}

}  // namespace bld::engine
