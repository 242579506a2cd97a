#include "engine/workspace.hpp"

#include <fmt/format.h>
#include <random>

#include "base/secrets.hpp"
#include "engine/compile_cache.hpp"
#include "engine/lineage.hpp"
#include "env/script.hpp"
#include "finish/repeatable_files.hpp"
#include "gpu/arch.hpp"
#include "isa/level.hpp"
#include "os/replace.hpp"
#include "plan/library_folder.hpp"
#include "plan/reading.hpp"
#include "sandbox/shell.hpp"

namespace bld::engine {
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

platform::ProgramDirs program_dirs(const platform::Platform& platform, const Dependencies& visible,
                                   const fs::path& root, const fs::path& alias, const std::string& level) {
  constexpr std::string_view kOwnTree = "${BLD_PREFIX}/";
  std::vector<std::pair<fs::path, fs::path>> folders;
  for (const auto& folder : platform.program_folders())
    folders.emplace_back(platform.sysroot().on_disk(folder), folder);
  for (const Dependency& system : visible.system) {
    const fs::path bin = fs::path(system.system_prefix) / "bin";
    if (system.system_prefix != "/usr") folders.emplace(folders.begin(), platform.sysroot().on_disk(bin), bin);
  }
  for (const Manifest* dependency : visible.packages) {
    Strings names{"bin"};
    for (const EnvStep& step : dependency->env) {
      if (step.variable == "PATH" && step.value.starts_with(kOwnTree))
        names.push_back(step.value.substr(kOwnTree.size()));
    }
    const fs::path tree = dependency->tree(dependency->directory(), level);
    for (const auto& name : names) folders.emplace(folders.begin(), root / tree / name, alias / tree / name);
  }
  return folders;
}

// Copies with the padded root, since a build may compile in what pkg-config tells it. Returns whether there are any.
bool pad_pc_files(const Dependencies& visible, const store::Store& store, const std::string& level, const Stage& stage,
                  const fs::path& folder) {
  for (const Manifest* dependency : visible.packages) {
    const fs::path tree = dependency->tree(dependency->directory(), level);
    const std::string arch = "/" + dependency->arch + "/";
    for (const char* place : {"share/pkgconfig", "lib64/pkgconfig", "lib/pkgconfig"}) {
      if (dependency->artifact_for(level).find(place) == nullptr) continue;
      const os::Replacements padded{{dependency->root + arch, stage.alias().string() + arch},
                                    {"${pcfiledir}", stage.alias() / tree / place}};
      for (const fs::path& file : store::entries_of(store.root() / tree / place)) {
        if (file.extension() == ".pc" && fs::is_regular_file(file))
          os::write_file(folder / file.filename(), os::replaced(os::read_file(file), padded));
      }
    }
  }
  return os::is_present(folder);
}

bool has_default_flags(const Variant& variant) {
  return variant.flags == fmt::format("{} {}", kDefaultFlags, march_flags_in(variant.flags, variant.level));
}

void pass_network_settings(os::Environment& env) {
  for (const char* name :
       {"http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}) {
    const std::string value = os::get_env(name);
    // A password would end up in the log.
    if (!value.empty() && !has_text(value, "@")) env[name] = value;
  }
}

}  // namespace

os::Environment level_variables(const Package& package, const Variant& variant) {
  os::Environment env{{"NVCCFLAGS", variant.nvcc_flags},
                      {"BLD_BUILD_LEVEL", variant.level},
                      {"GOAMD64", go_level(parse_level(variant.level))}};
  for (const char* name : {"CFLAGS", "CXXFLAGS", "FFLAGS", "FCFLAGS"}) env[name] = variant.flags;
  if (!package.cxx_flags.empty()) env["CXXFLAGS"] = package.cxx_flags + " " + variant.flags;
  env.insert(package.compilers.begin(), package.compilers.end());
  env.merge(gpu::cmake_variables(package.cuda_archs));
  return env;
}

BuildPaths paths_below(const fs::path& work, const fs::path& root, const fs::path& tree) {
  return {root, tree, work / "build", work / "sources", work / "tmp"};
}

Workspace::Workspace(const Job& job, Machine& machine, const Variant& variant, const Dependencies& visible, bool apart,
                     const fs::path& work_folder)
    : job_(job),
      machine_(machine),
      package_(job.package()),
      variant_(variant),
      visible_(visible),
      folder_(made(guarded(work_folder) / variant.level)),
      shared_(apart ? folder_ : folder_.parent_path()),
      log_(log_file(machine.store, package_, variant.level)),
      stage_(job, machine, variant.level, visible, folder_ / "stage") {
  const bool sandboxed = job.settings.sandbox;
  const fs::path unpacked = made(unpacked_folder());
  seen_files_ = sandboxed ? kSandboxWork : folder_ / "files";
  seen_scripts_ = sandboxed ? seen_files_ / "scripts" : folder_ / "scripts";
  seen_unpacked_ = sandboxed ? seen_files_ / "unpacked" : unpacked;
  paths_ = paths_below(seen_files_, stage_.alias(), stage_.seen_tree());
  for (const char* name : {"files/build", "files/sources", "files/tmp", "files/shim", "scripts/bin"})
    made(folder_ / name);
  finish::settle_sources(folder_ / "files", finish::Settle::kFolders);
  if (package_.sees_specs) lay_out_specs();
}

void Workspace::start_log() const {
  os::write_file(log_, fmt::format("bld: {} {} for {}, hash {}\n", package_.name, package_.version, variant_.level,
                                   package_.hash));
  fs::create_symlink(log_, log_link(folder_.parent_path(), variant_.level));
}

void Workspace::lay_out_specs() {
  const fs::path copy = shared_ / "specs";
  const fs::path& folder = package_.spec_folder;
  if (!os::is_present(copy)) {
    os::copy_tree(job_.specs, copy);
    // Nothing can make a place for a mount in it later.
    std::vector<fs::path> mounted = stage_.upstreams();
    mounted.push_back(machine_.store.root());
    for (const fs::path& path : mounted) {
      if (os::is_within(path, folder)) made(copy / path.lexically_relative(folder));
    }
    finish::settle_sources(copy, finish::Settle::kAll);
  }
  // A trace names paths without their links.
  paths_.specs = !job_.settings.sandbox                 ? fs::canonical(copy)
                 : sandbox::shows_host_path({}, folder) ? fs::weakly_canonical(folder)
                                                        : folder;
}

fs::path Workspace::log_file(const store::Store& store, const Package& package, const std::string& level) {
  return store.log_folder(package.name) / package.hash / (level + ".log");
}

void Workspace::discard(const fs::path& work_folder, const std::string& level) {
  Stage::discard(work_folder / level / "stage");
  os::remove_tree(work_folder / level);
}

void Workspace::discard_all(const fs::path& work_folder) {
  try {
    for (const fs::path& entry : store::entries_of(work_folder)) {
      if (fs::is_directory(fs::symlink_status(entry))) Stage::discard(entry / "stage");
    }
    os::remove_tree(work_folder);
  } catch (const fs::filesystem_error&) {
    // Another member's failed build, which only that member's gc can delete.
    if (!os::is_shared(work_folder.parent_path())) throw;
    fs::rename(work_folder, fmt::format("{}@{:08x}", work_folder.string(), std::random_device()()));
  }
}

sandbox::Box Workspace::box(bool writable_stage) const {
  using Kind = sandbox::Mount::Kind;
  sandbox::Box box = machine_.platform.box();
  box.network = network_;
  box.cwd = paths_.build;
  box.crowded = stage_.alias();
  box.binder = job_.settings.libexec / "bld-binder";
  for (const Dependency& system : visible_.system) machine_.platform.show_prefix(box, system.system_prefix);
  for (const fs::path& folder : job_.settings.specs) {
    if (fs::is_directory(folder) && sandbox::shows_host_path(box, folder))
      box.mounts.push_back({Kind::kEmpty, {}, folder});
  }
  if (package_.sees_specs) box.mounts.push_back({Kind::kReadOnly, shared_ / "specs", paths_.specs});
  append(box.mounts, stage_.mounts(writable_stage));
  append(box.mounts, {{Kind::kWritable, folder_ / "files", seen_files_},
                      {Kind::kReadOnly, folder_ / "scripts", seen_scripts_},
                      {Kind::kReadOnly, unpacked_folder(), seen_unpacked_}});
  append(box.mounts, shim_.mounts);
  if (plan::is_led_to_lib64(package_)) {
    for (const fs::path& mark : plan::other_layout_marks(machine_.platform.sysroot()))
      box.mounts.push_back({Kind::kAbsent, {}, mark});
    box.env["BLD_LIB64"] = "1";
  }
  // Any of these folders may lie inside another.
  std::ranges::stable_sort(box.mounts, [](const sandbox::Mount& a, const sandbox::Mount& b) {
    return std::distance(a.target.begin(), a.target.end()) < std::distance(b.target.begin(), b.target.end());
  });

  box.env.merge(level_variables(package_, variant_));
  box.env.insert(shim_.env.begin(), shim_.env.end());
  box.env.insert({{"TMPDIR", paths_.tmp},
                  {"SOURCE_DATE_EPOCH", std::to_string(finish::kSourceDate)},
                  {"FORCE_SOURCE_DATE", "1"},
                  {"PERL_HASH_SEED", "0"},
                  {"PYTHONHASHSEED", "0"},
                  // A .pyc that an import leaves behind holds its source's time. One from compileall does not.
                  {"PYTHONDONTWRITEBYTECODE", "1"},
                  {"RPM_INSTALL_PREFIX", paths_.root},
                  {"CMS_INSTALL_PREFIX", paths_.root},
                  {"BLD_UNPACKED", seen_unpacked_},
                  {"BLD_JOBS", std::to_string(job_.settings.jobs)}});
  if (network_) pass_network_settings(box.env);
  if (has_default_flags(variant_)) box.env["BLD_DEFAULT_FLAGS"] = variant_.flags;
  return box;
}

Workspace::Expansion Workspace::expand() {
  job_.sources.copy_to(source_folder());
  std::optional<sandbox::Watch> watch;
  if (package_.sees_specs) watch.emplace(job_.settings.libexec / "bld-shim", paths_.specs);
  sandbox::Shell shell(box(false), std::move(watch));
  Recipe recipe = plan::make_recipe(job_.settings, job_.plan, package_, variant_.level, paths_, shell);
  BuildSettings alone = job_.settings;
  alone.jobs = 1;
  Recipe for_one_job =
      job_.settings.jobs == 1 ? recipe : plan::make_recipe(alone, job_.plan, package_, variant_.level, paths_, shell);
  accesses_ = shell.take_accesses();
  tested_paths_ = recipe.tested_paths;
  guarded(folder_.parent_path());
  return {std::move(recipe), std::move(for_one_job)};
}

Strings Workspace::moving_words() const {
  Strings words{"root=" + stage_.alias().string(), "self=" + package_.hash};
  for (const Manifest* dependency : visible_.packages)
    words.push_back("of " + dependency->name + "=" + dependency->hash);
  return words;
}

void Workspace::prepare(const Recipe& recipe) {
  const BuildSettings& settings = job_.settings;
  if (recipe.network && !settings.network_builds) {
    throw Error::failure("the spec has ## NETWORK, and a change under test gets no network")
        .hint("declare its downloads as sources; or read the change, and test it with --allow-network");
  }
  network_ = recipe.network && !settings.offline;
  if (!sees_all_levels(package_, recipe, paths_)) stage_.hide_levels_above(variant_.level, made(folder_ / "empty"));
  source_subfolder_ = recipe.source_folder;

  const auto folders = program_dirs(machine_.platform, visible_, machine_.store.root(), stage_.alias(), variant_.level);
  const fs::path scripts = folder_ / "scripts";
  twins_ = link_twins(job_, machine_, visible_, variant_.level, stage_.alias(), scripts / "first");
  const fs::path first = seen_scripts_ / "first";
  Strings recorded;
  // A trace names paths without their links.
  for (const fs::path& path : {paths_.specs, twins_.empty() ? "" : settings.sandbox ? first : fs::canonical(first)}) {
    if (!path.empty()) recorded.push_back(path);
  }
  for (const Twin& twin : twins_) recorded.push_back(settings.sandbox ? twin.own : fs::weakly_canonical(twin.own));
  for (const Dependency& system : visible_.system) {
    if (!os::is_within("/usr", system.system_prefix)) recorded.push_back(fs::path(system.system_prefix) / "");
  }
  Strings plain_roots{machine_.store.root() / job_.plan.arch / ""};
  for (const fs::path& upstream : stage_.upstreams()) plain_roots.push_back(upstream / job_.plan.arch / "");
  std::ranges::sort(plain_roots, std::greater<>(), &std::string::size);
  for (const Manifest* dependency : visible_.packages) {
    // Its headers may not fit its libraries at this level.
    if (dependency->artifact_for(variant_.level).level == variant_.level || &variant_ == package_.variants.data())
      continue;
    recorded.push_back(settings.sandbox
                           ? fs::weakly_canonical(machine_.store.root()) / stage_.padding() / dependency->directory()
                           : fs::canonical(machine_.store.prefix(*dependency)));
    if (settings.sandbox) add_unique(recorded, (stage_.alias() / dependency->directory()).string());
  }
  shim_ = platform::prepare_shim({.program = job_.settings.libexec / "bld-shim",
                                  .folder = shim_folder(),
                                  .seen_folder = seen_files_ / "shim",
                                  .program_dirs = folders,
                                  .system = machine_.platform.sysroot(),
                                  .level = variant_.level,
                                  .flags = variant_.flags,
                                  .drop_flags = recipe.drop_flags,
                                  .weak_flag = has_default_flags(variant_) ? kDefaultFlags : "",
                                  .caches = compile_caches(settings, package_),
                                  .moving_words = moving_words(),
                                  .first_headers = twins_.empty() ? "" : first / "include",
                                  .first_libraries = twins_.empty() ? "" : first / "lib",
                                  .recorded = recorded,
                                  .plain_roots = plain_roots,
                                  .padded_root = stage_.alias() / job_.plan.arch / "",
                                  .sandboxed = settings.sandbox});
  for (const auto& [second, tree] : shim_.second_mounts) real_programs_[second] = tree;
  for (const platform::Compiler& compiler : shim_.compilers)
    real_programs_.emplace(shim_.bin / compiler.seen.filename(), compiler.seen);
  has_pc_files_ = pad_pc_files(visible_, machine_.store, variant_.level, stage_, scripts / "pkgconfig");

  os::copy_tree(job_.settings.libexec / "prelude.sh", scripts / "prelude.sh");
  add_stand_ins(folders);
  os::write_file(scripts / "env.sh", environment_script(nullptr));
  write_shell_script("env.sh");
}

void Workspace::add_stand_ins(const platform::ProgramDirs& folders) {
  const auto add = [&](const std::string& name, const std::function<fs::path(const fs::path&)>& stand_in_for) {
    // A stand-in for a tool that is not there would fool a build's search for it.
    const auto real =
        std::ranges::find_if(folders, [&](const auto& folder) { return fs::exists(folder.first / name); });
    const fs::path program = real == folders.end() ? "" : stand_in_for(real->second / name);
    if (program.empty()) return;
    real_programs_[seen_scripts_ / "bin" / name] = real->second / name;
    os::write_file(folder_ / "scripts/bin" / name, os::read_file(program), 0755);
  };
  for (const char* tool : {"make", "gmake", "ninja"})
    add(tool, [&](const fs::path&) { return job_.settings.libexec / "share-jobs.sh"; });
  // The sandbox mounts bash over the file that /bin/sh leads to.
  const os::Sysroot& system = machine_.platform.sysroot();
  add("dash", [&](const fs::path& dash) {
    return system.real(dash) == system.real("/bin/sh") ? system.on_disk(system.real(dash)) : "";
  });
}

std::string Workspace::environment_script(const Manifest* own) const {
  env::Selection selection{visible_.packages, visible_.system, paths_.root, variant_.level, true};
  selection.plain_root = machine_.store.root();
  selection.exports_versions = job_.plan.preamble.empty();
  if (own != nullptr) selection.packages.push_back(own);
  std::string script = env::script(env::Shell::kSh, selection);
  for (const Source& download : package_.downloads) {
    if (os::is_present(source_folder() / download.file_name))
      script += shell_join({"bld_serve", download.url, paths_.sources / download.file_name}) + "\n";
  }
  if (has_pc_files_)
    script += fmt::format("export PKG_CONFIG_PATH={}:\"$PKG_CONFIG_PATH\"\n",
                          shell_quote((seen_scripts_ / "pkgconfig").string()));
  return script + fmt::format("export PATH={}:{}:\"$PATH\"\n", shell_quote((seen_scripts_ / "bin").string()),
                              shell_quote(shim_.bin.string()));
}

std::string Workspace::opening(const std::string& environment, bool in_sources) const {
  return fmt::format("umask 022\n. {}\n. {}\ncd {}\n", shell_quote((seen_scripts_ / "prelude.sh").string()),
                     shell_quote((seen_scripts_ / environment).string()),
                     shell_quote((in_sources ? paths_.build / source_subfolder_ : paths_.build).string()));
}

void Workspace::write_shell_script(const std::string& environment) const {
  const std::string prompt = fmt::format("[{} {}] ", package_.name, variant_.level);
  // A failed %prep may not have made the source folder.
  os::write_file(folder_ / "scripts/shell.sh",
                 fmt::format("{}cd {} 2>/dev/null\nPS1={}'\\W\\$ '\n", opening(environment, false),
                             shell_quote((paths_.build / source_subfolder_).string()), shell_quote(prompt)));
  // With arguments it runs them in place of a prompt.
  const std::string start = R"([ $# = 0 ] && exec /bin/bash --rcfile "$0" -i; . "$0" && exec "$@")";
  const os::Command command = sandbox::wrap(box(true), {"/bin/bash", "-c", start, seen_scripts_ / "shell.sh"});
  Strings argv{"env", "-i"};
  for (const auto& [name, value] : *command.env) argv.push_back(name + "=" + value);
  Strings program = command.argv;
  program[0] = os::find_program(program[0]).value_or(program[0]);
  os::write_file(shell_script(folder_.parent_path(), variant_.level),
                 fmt::format("#!/bin/sh\ncd {} || exit\nexec {} TERM=\"${{TERM:-dumb}}\" {} \"$@\"\n",
                             shell_quote(build_folder().string()), shell_join(argv), shell_join(program)),
                 0755);
}

void Workspace::load_own_tree(const Manifest& own) const {
  os::write_file(folder_ / "scripts/check-env.sh", environment_script(&own));
  write_shell_script("check-env.sh");
}

Observations Workspace::observations(const std::vector<os::Access>& of_sections) const {
  std::vector<os::Access> accesses =
      os::decode_accesses(os::read_if_exists(shim_folder() / shim_format::kAccessFile).value_or(""));
  append(accesses, accesses_);
  append(accesses, of_sections);
  const fs::path first = seen_scripts_ / "first";
  return {job_,
          machine_,
          {box(false), shim_, paths_.specs, job_.settings.sandbox ? first : fs::weakly_canonical(first), twins_},
          std::move(accesses),
          tested_paths_};
}

void Workspace::start_over() const {
  os::remove_tree(build_folder());
  finish::settle_sources(made(build_folder()), finish::Settle::kFolders);
  stage_.make_tree();
  os::remove_tree(stage_.tree());
}

}  // namespace bld::engine
