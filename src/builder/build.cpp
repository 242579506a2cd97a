#include "builder/build.hpp"

#include <fmt/format.h>

#include "builder/lineage.hpp"
#include "builder/machine.hpp"
#include "env/script.hpp"
#include "isa/level_table.hpp"
#include "os/replace.hpp"

namespace bld::builder {
namespace {

platform::ProgramDirs program_dirs(const platform::Platform& platform, const Dependencies& visible,
                                   const fs::path& root, const fs::path& alias, const std::string& level) {
  std::vector<std::pair<fs::path, fs::path>> folders;
  for (const auto& folder : platform.program_folders())
    folders.emplace_back(platform.sysroot().on_disk(folder), folder);
  for (const Dependency& system : visible.system) {
    const fs::path bin = fs::path(system.system_prefix) / "bin";
    if (system.system_prefix != "/usr") folders.emplace(folders.begin(), platform.sysroot().on_disk(bin), bin);
  }
  for (const Manifest* dependency : visible.packages) {
    const Strings names = concat({"bin"}, dependency->own_folders_in("PATH"));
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

void pass_network_settings(os::Environment& env) {
  for (const char* name :
       {"http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}) {
    const std::string value = os::get_env(name);
    // A password would end up in the log.
    if (!value.empty() && !has_text(value, "@")) env[name] = value;
  }
}

// A trace names paths without their links.
fs::path as_traced(const Workspace& workspace, const fs::path& seen) {
  return workspace.job.settings.sandbox ? seen : fs::weakly_canonical(seen);
}

// Compilers read much below the root that is of no interest. These are the exceptions.
Strings recorded_places(const Build& build) {
  Strings recorded;
  if (!build.search.rivals.empty()) recorded.push_back(build.search_links());
  for (const RivalHeader& rival : build.search.rivals) recorded.push_back(as_traced(build, rival.own));
  for (const Manifest* dependency : build.visible.packages) {
    const std::string& level = build.variant.level;
    const fs::path prefix = as_traced(build, build.stage.alias() / dependency->directory());
    for (const auto& other : dependency->levels()) {
      if (other != level) recorded.push_back(variant_tree(prefix, other));
    }
  }
  return recorded;
}

platform::ShimRequest shim_request(const Build& build, const platform::ProgramDirs& folders) {
  const Job& job = build.job;
  const fs::path& first = build.search.seen;
  const fs::path alias = build.stage.alias();
  platform::ShimRequest request{.program = job.settings.libexec / "bld-shim",
                                .folder = build.shim_folder(),
                                .seen_folder = build.seen_files / "shim",
                                .program_dirs = folders,
                                .system = build.machine.platform.sysroot(),
                                .level = build.variant.level,
                                .flags = build.variant.flags,
                                .drop_flags = build.recipe.drop_flags,
                                .caches = compile_caches(job.settings, job.package()),
                                .moving_words = {"root=" + alias.string(), "self=" + job.package().hash},
                                .first_headers = first.empty() ? "" : first / "include",
                                .first_libraries = first.empty() ? "" : first / "lib",
                                .ignored = own_places(build),
                                .recorded = recorded_places(build),
                                .sandboxed = job.settings.sandbox};
  request.ignored.push_back(as_traced(build, alias) / "");
  // A path that is compiled in must have the padded root, so that a move can replace it.
  Strings plain_roots{build.root() / job.plan.arch / ""};
  for (const fs::path& upstream : build.stage.upstreams()) plain_roots.push_back(upstream / job.plan.arch / "");
  std::ranges::sort(plain_roots, std::greater<>(), &std::string::size);
  for (const auto& root : plain_roots) request.renames.emplace_back(root, alias / job.plan.arch / "");
  for (const Manifest* dependency : build.visible.packages)
    request.moving_words.push_back("of " + dependency->name + "=" + dependency->hash);
  for (const auto& [name, successor] : build.stage.earlier_names()) {
    request.earlier_words.push_back("of " + store::package_of(name) + "=" + hash_in(name));
    request.renames.emplace_back(name, successor);
  }
  return request;
}

void add_stand_ins(Build& build, const platform::ProgramDirs& folders) {
  const auto add = [&](const std::string& name, const std::function<fs::path(const fs::path&)>& stand_in_for) {
    // A stand-in for a tool that is not there would fool a build's search for it.
    const auto real =
        std::ranges::find_if(folders, [&](const auto& folder) { return fs::exists(folder.first / name); });
    const fs::path program = real == folders.end() ? "" : stand_in_for(real->second / name);
    if (program.empty()) return;
    build.real_programs[build.seen_scripts / "bin" / name] = real->second / name;
    os::write_file(build.folder / "scripts/bin" / name, os::read_file(program), 0755);
  };
  for (const char* tool : {"make", "gmake", "ninja"})
    add(tool, [&](const fs::path&) { return build.job.settings.libexec / "share-jobs.sh"; });
  if (find_level(build.variant.level)->machine == kThisMachine)
    os::copy_tree(build.job.settings.libexec / "bld-slots.so", build.folder / "scripts/bld-slots.so");
  // The sandbox mounts bash over the file that /bin/sh leads to.
  const os::Sysroot& system = build.machine.platform.sysroot();
  add("dash", [&](const fs::path& dash) {
    return system.real(dash) == system.real("/bin/sh") ? system.on_disk(system.real(dash)) : "";
  });
}

fs::path rehearsal(const Build& build) { return build.folder / "installed"; }

std::string environment_script(const Build& build, const Manifest* own, const std::string& level) {
  env::Selection selection{build.visible.packages, build.visible.system, build.paths.root, level, true};
  selection.plain_root = build.root();
  selection.exports_versions = build.job.plan.preamble.empty();
  const bool is_rehearsed = own != nullptr && os::is_present(rehearsal(build));
  if (own != nullptr && !is_rehearsed) selection.packages.push_back(own);
  std::string script = env::script(env::Shell::kSh, selection);
  if (is_rehearsed) {
    selection.packages = {own};
    selection.system.clear();
    selection.level.clear();
    script += env::script(env::Shell::kSh, selection);
  }
  for (const Source& download : build.package().downloads) {
    if (os::is_present(build.source_folder() / download.file_name))
      script += shell_join({"bld_serve", download.url, build.paths.sources / download.file_name}) + "\n";
  }
  if (build.has_pc_files)
    script += fmt::format("export PKG_CONFIG_PATH={}:\"$PKG_CONFIG_PATH\"\n",
                          shell_quote((build.seen_scripts / "pkgconfig").string()));
  return script + fmt::format("export PATH={}:{}:\"$PATH\"\n", shell_quote((build.seen_scripts / "bin").string()),
                              shell_quote(build.shim.bin.string()));
}

void write_shell_script(const Build& build, const std::string& environment, const sandbox::Box& box) {
  const std::string prompt = fmt::format("[{} {}] ", build.package().name, build.variant.level);
  // A failed %prep may not have made the source folder.
  os::write_file(
      build.folder / "scripts/shell.sh",
      fmt::format("{}cd {} 2>/dev/null\nPS1={}'\\W\\$ '\n", build.opening(environment, false),
                  shell_quote((build.paths.build / build.recipe.source_folder).string()), shell_quote(prompt)));
  // With arguments it runs them in place of a prompt.
  const std::string start = R"([ $# = 0 ] && exec /bin/bash --rcfile "$0" -i; . "$0" && exec "$@")";
  const os::Command command = sandbox::wrap(box, {"/bin/bash", "-c", start, build.seen_scripts / "shell.sh"});
  Strings argv{"env", "-i"};
  for (const auto& [name, value] : *command.env) argv.push_back(name + "=" + value);
  Strings program = command.argv;
  program[0] = os::find_program(program[0]).value_or(program[0]);
  os::write_file(shell_script(build.folder.parent_path(), build.variant.level),
                 fmt::format("#!/bin/sh\ncd {} || exit\nexec {} TERM=\"${{TERM:-dumb}}\" {} \"$@\"\n",
                             shell_quote(build.build_folder().string()), shell_join(argv), shell_join(program)),
                 0755);
}

sandbox::Box box_with(const Build& build, bool writable_stage, std::vector<sandbox::Mount> more) {
  append(more, build.shim.mounts);
  sandbox::Box whole = box_of(build, writable_stage, more);
  whole.env.insert(build.shim.env.begin(), build.shim.env.end());
  whole.network = build.recipe.network && !build.job.settings.offline && build.job.settings.network_builds;
  if (whole.network) pass_network_settings(whole.env);
  return whole;
}

}  // namespace

sandbox::Box Build::box(bool writable_stage, std::vector<sandbox::Mount> more) const {
  append(more, stage.real_files());
  return box_with(*this, writable_stage, std::move(more));
}

sandbox::Box Build::test_box() const {
  if (!os::is_present(rehearsal(*this))) return box_with(*this, false, {});
  const fs::path prefix = stage.alias() / job.plan.directory(package());
  return box_with(*this, false, {{sandbox::Mount::Kind::kReadOnly, rehearsal(*this), prefix}});
}

fs::path Build::on_host(fs::path seen) const {
  for (const auto& [second, tree] : shim.second_mounts) {
    if (os::is_within(seen, second)) seen = tree / seen.lexically_relative(second);
  }
  if (const fs::path file = stage.on_host(seen); !file.empty() || !job.settings.sandbox)
    return file.empty() ? seen : file;
  for (const auto& [place, real] : {std::pair(seen_unpacked, unpacked_folder()),
                                    {seen_scripts, folder / "scripts"},
                                    {seen_files, folder / "files"},
                                    {paths.specs, shared / "specs"}}) {
    if (!place.empty() && os::is_within(seen, place)) return real / seen.lexically_relative(place);
  }
  return machine.platform.sysroot().on_disk(seen);
}

std::string Build::opening(const std::string& environment, bool in_sources) const {
  return fmt::format("umask 022\n. {}\n. {}\ncd {}\n", shell_quote((seen_scripts / "prelude.sh").string()),
                     shell_quote((seen_scripts / environment).string()),
                     shell_quote((in_sources ? paths.build / recipe.source_folder : paths.build).string()));
}

fs::path Build::search_links() const { return as_traced(*this, seen_scripts / "first"); }

Build set_up(Workspace workspace, Recipe recipe) {
  Build build{std::move(workspace), std::move(recipe)};
  const BuildSettings& settings = build.job.settings;
  if (build.recipe.network && !settings.network_builds && !contains(settings.guarded_builds, build.package().name)) {
    throw Error::failure("the spec has ## NETWORK, and a change under test gets no network")
        .hint(
            "declare its downloads as sources; list it under ci.network on the base; or read the change, and test it "
            "with --allow-network");
  }
  const std::string& level = build.variant.level;
  const fs::path scripts = build.folder / "scripts";
  const auto folders = program_dirs(build.machine.platform, build.visible, build.root(), build.stage.alias(), level);
  build.search = make_search_folder(build);
  // A build system may copy the compiler's search path into an installed file, or a path that it has found there.
  build.real_programs = build.search.links;
  build.real_programs[build.seen_scripts / "first"] = build.paths.tree;
  build.shim = platform::prepare_shim(shim_request(build, folders));
  if (build.package().vectorized) {
    std::string setting;
    shim_format::put(setting, shim_format::Setting::kRecordsSources, "1");
    os::append_file(build.shim_folder() / shim_format::kSettingsFile, setting);
  }
  for (const auto& [second, tree] : build.shim.second_mounts) build.real_programs[second] = tree;
  for (const platform::Compiler& compiler : build.shim.compilers)
    build.real_programs.emplace(build.shim.bin / compiler.seen.filename(), compiler.seen);
  build.has_pc_files = pad_pc_files(build.visible, build.machine.store, level, build.stage, scripts / "pkgconfig");

  os::copy_tree(settings.libexec / "prelude.sh", scripts / "prelude.sh");
  add_stand_ins(build, folders);
  os::write_file(scripts / "env.sh", environment_script(build, nullptr, level));
  write_shell_script(build, "env.sh", build.box(true));
  return build;
}

Strings own_places(const Workspace& workspace) {
  const BuildPaths& paths = workspace.paths;
  Strings places{"/proc/", "/sys/", "/dev/"};
  for (const fs::path& folder :
       {paths.build, paths.sources, paths.tmp, workspace.seen_scripts, workspace.seen_unpacked})
    places.push_back(as_traced(workspace, folder) / "");
  return places;
}

Manifest manifest_with(const Workspace& workspace, const Recipe& recipe, const Artifact& artifact) {
  Manifest own = describe_package(workspace.job.plan, workspace.package(), recipe, workspace.paths);
  own.variants = {artifact};
  own.variants.front().level = workspace.package().variants.front().level;
  if (own.variants.front().level != artifact.level) own.variants.push_back(artifact);
  return own;
}

bool is_chosen_by_stand_ins(const Manifest& package, const Artifact& artifact) {
  const bool is_baseline = artifact.level == package.variants.front().level;
  return package.loader_chooses() &&
         (is_baseline || (artifact.mixing.rule == Mixing::kFree && find_level(artifact.level)->hwcaps));
}

void rehearse(const Build& build, const Artifact& artifact) {
  Manifest own = manifest_with(build, build.recipe, artifact);
  // Without the sandbox, nothing can show that layout at the prefix's path.
  if (build.package().variants.size() == 1 || !build.job.settings.sandbox || !is_chosen_by_stand_ins(own, artifact) ||
      os::is_present(rehearsal(build)))
    return;
  own.root = build.stage.alias();
  store::rehearse_install(own, build.stage.tree(), rehearsal(build), build.job.settings.libexec / "bld-launcher");
}

void load_own_tree(const Build& build, const Manifest& own, const std::string& level) {
  os::write_file(build.folder / "scripts/check-env.sh", environment_script(build, &own, level));
  write_shell_script(build, "check-env.sh", os::is_present(rehearsal(build)) ? build.test_box() : build.box(true));
}

}  // namespace bld::builder
