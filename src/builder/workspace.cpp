#include "builder/workspace.hpp"

#include <fmt/format.h>

#include <random>

#include "base/secrets.hpp"
#include "finish/finish.hpp"
#include "gpu/kind.hpp"
#include "isa/level.hpp"
#include "plan/driver_macros.hpp"
#include "plan/reading.hpp"
#include "trace/shell.hpp"

namespace bld::builder {
namespace {

fs::path made(const fs::path& folder) {
  os::make_folders(folder);
  return folder;
}

// The scripts in it may hold a password.
fs::path guarded(const fs::path& folder) {
  if (knows_secrets())
    fs::permissions(made(folder), fs::perms::others_all | fs::perms::group_all, fs::perm_options::remove);
  return folder;
}

// Returns where the build sees the spec folders.
fs::path lay_out_specs(const Workspace& workspace) {
  const fs::path copy = workspace.shared / "specs";
  const fs::path& folder = workspace.package().spec_folder;
  if (!os::is_present(copy)) {
    os::copy_tree(workspace.job.specs, copy);
    // Nothing can make a place for a mount in it later.
    std::vector<fs::path> mounted = workspace.stage.upstreams();
    mounted.push_back(workspace.root());
    for (const fs::path& path : mounted) {
      if (os::is_within(path, folder)) made(copy / path.lexically_relative(folder));
    }
    finish::settle_sources(copy, finish::Settle::kAll);
  }
  // A trace names paths without their links.
  return !workspace.job.settings.sandbox        ? fs::canonical(copy)
         : sandbox::shows_host_path({}, folder) ? fs::weakly_canonical(folder)
                                                : folder;
}

}  // namespace

os::Environment level_variables(const Plan& plan, const Package& package, const Variant& variant,
                                const fs::path& scripts) {
  os::Environment env{{"BLD_BUILD_LEVEL", variant.level}, go_level(parse_level(variant.level))};
  // cmsBuild sets none of these, and a configure script takes its own flags only then. The shim adds the level.
  if (plan.preamble.empty() || variant.flags != march_flags_in(variant.flags, variant.level)) {
    for (const char* name : {"CFLAGS", "CXXFLAGS", "FFLAGS", "FCFLAGS"}) env[name] = variant.flags;
  }
  if (!package.cxx_flags.empty()) env["CXXFLAGS"] = package.cxx_flags + " " + variant.flags;
  env.insert(package.compilers.begin(), package.compilers.end());
  for (const gpu::Kind* kind : gpu::kinds())
    env.merge(kind->variables(variant.flags, kind->own(package.gpu_archs), scripts));
  return env;
}

BuildPaths paths_below(const fs::path& work, const fs::path& root, const fs::path& tree) {
  return {root, tree, work / "build", work / "sources", work / "tmp"};
}

Workspace make_workspace(const Job& job, Machine& machine, const Variant& variant, const Dependencies& visible,
                         bool apart, const fs::path& work_folder) {
  const fs::path folder = made(guarded(work_folder) / variant.level);
  Workspace workspace{job,
                      machine,
                      variant,
                      visible,
                      folder,
                      apart ? folder : work_folder,
                      log_file(machine.store, job.package(), variant.level),
                      Stage(job, machine, variant.level, visible, folder / "stage")};
  const bool sandboxed = job.settings.sandbox;
  const fs::path unpacked = made(workspace.unpacked_folder());
  workspace.seen_files = sandboxed ? kSandboxWork : folder / "files";
  workspace.seen_scripts = sandboxed ? workspace.seen_files / "scripts" : folder / "scripts";
  workspace.seen_unpacked = sandboxed ? workspace.seen_files / "unpacked" : unpacked;
  workspace.paths = paths_below(workspace.seen_files, workspace.stage.alias(), workspace.stage.seen_tree());
  for (const char* name : {"files/build", "files/sources", "files/tmp", "files/shim", "scripts/bin"})
    made(folder / name);
  for (const gpu::Kind* kind : gpu::kinds()) {
    for (const auto& [name, text] :
         kind->own(job.package().gpu_archs).empty() ? gpu::Variables() : kind->files_for_builds())
      os::write_file(folder / "scripts" / name, text);
  }
  finish::settle_sources(folder / "files", finish::Settle::kFolders);
  if (job.package().sees_specs) workspace.paths.specs = lay_out_specs(workspace);
  return workspace;
}

sandbox::Box box_of(const Workspace& workspace, bool writable_stage, const std::vector<sandbox::Mount>& more) {
  using Kind = sandbox::Mount::Kind;
  sandbox::Box box = workspace.machine.platform.box();
  box.cwd = workspace.paths.build;
  box.crowded = workspace.stage.alias();
  box.binder = workspace.job.settings.libexec / "bld-binder";
  for (const Dependency& system : workspace.visible.system)
    workspace.machine.platform.show_prefix(box, system.system_prefix);
  for (const fs::path& folder : workspace.job.settings.specs) {
    if (fs::is_directory(folder) && sandbox::shows_host_path(box, folder))
      box.mounts.push_back({Kind::kEmpty, {}, folder});
  }
  if (workspace.package().sees_specs)
    box.mounts.push_back({Kind::kReadOnly, workspace.shared / "specs", workspace.paths.specs});
  append(box.mounts, workspace.stage.mounts(writable_stage));
  append(box.mounts, {{Kind::kWritable, workspace.folder / "files", workspace.seen_files},
                      {Kind::kReadOnly, workspace.folder / "scripts", workspace.seen_scripts},
                      {Kind::kReadOnly, workspace.unpacked_folder(), workspace.seen_unpacked}});
  append(box.mounts, more);
  if (plan::is_led_to_lib64(workspace.package())) {
    for (const fs::path& mark : plan::other_layout_marks(workspace.machine.platform.sysroot()))
      box.mounts.push_back({Kind::kAbsent, {}, mark});
    box.env["BLD_LIB64"] = "1";
  }
  if (!workspace.job.plan.preamble.empty()) box.env["BLD_AS_CMSBUILD"] = "1";
  // Any of these folders may lie inside another.
  std::ranges::stable_sort(box.mounts, {}, [](const auto& mount) { return std::ranges::distance(mount.target); });

  box.env.merge(level_variables(workspace.job.plan, workspace.package(), workspace.variant, workspace.seen_scripts));
  box.env.insert({{"TMPDIR", workspace.paths.tmp},
                  {"SOURCE_DATE_EPOCH", std::to_string(finish::kSourceDate)},
                  {"FORCE_SOURCE_DATE", "1"},
                  {"PERL_HASH_SEED", "0"},
                  {"PYTHONHASHSEED", "0"},
                  // A .pyc that an import leaves behind holds its source's time. One from compileall does not.
                  {"PYTHONDONTWRITEBYTECODE", "1"},
                  {"RPM_INSTALL_PREFIX", workspace.paths.root},
                  {"CMS_INSTALL_PREFIX", workspace.paths.root},
                  {"BLD_UNPACKED", workspace.seen_unpacked},
                  {"BLD_JOBS", std::to_string(workspace.job.settings.jobs)}});
  return box;
}

Expansion expand(const Workspace& workspace) {
  const Job& job = workspace.job;
  job.sources.copy_to(workspace.source_folder());
  trace::Shell shell(box_of(workspace, false), trace::Watch(job.settings.libexec / "bld-shim", "/"));
  const auto expand_with = [&](const BuildSettings& settings) {
    return plan::make_recipe(settings, job.plan, job.package(), workspace.variant.level, workspace.paths, shell);
  };
  Expansion expansion{expand_with(job.settings)};
  BuildSettings alone = job.settings;
  alone.jobs = 1;
  expansion.for_one_job = job.settings.jobs == 1 ? expansion.recipe : expand_with(alone);
  expansion.accesses = shell.take_accesses();
  guarded(workspace.folder.parent_path());
  return expansion;
}

fs::path log_file(const store::Store& store, const Package& package, const std::string& level) {
  return store.log_folder(package.name) / package.hash / (level + ".log");
}

void discard_workspace(const fs::path& work_folder, const std::string& level) {
  Stage::discard(work_folder / level / "stage");
  os::remove_tree(work_folder / level);
}

void discard_work_folder(const fs::path& work_folder) {
  try {
    for (const fs::path& entry : store::entries_of(work_folder)) {
      if (os::is_real_folder(entry)) Stage::discard(entry / "stage");
    }
    os::remove_tree(work_folder);
  } catch (const fs::filesystem_error&) {
    // Another member's failed build, which only that member's gc can delete.
    if (!os::is_shared(work_folder.parent_path())) throw;
    fs::rename(work_folder, fmt::format("{}@{:08x}", work_folder.string(), std::random_device()()));
  }
}

}  // namespace bld::builder
