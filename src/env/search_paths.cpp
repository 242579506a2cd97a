#include <fmt/format.h>

#include <set>

#include "env/package_steps.hpp"
#include "isa/level.hpp"

namespace bld::env {
namespace {

bool has_folder(const Artifact& artifact, std::string_view path) {
  const FileEntry* entry = artifact.find(path);
  return entry != nullptr && !entry->is_file();
}

// What finds a tree's programs and libraries. Unless the tree is `forced` on the loader, RUNPATHs reach the
// other library folders, and a search path must stay short enough for hundreds of packages.
Steps run_paths(const Artifact& artifact, const fs::path& tree, bool forced) {
  const Strings main = main_library_dirs(artifact);
  Steps steps;
  for (const auto& folder : artifact.library_dirs) {
    // Stubs are for the linker, and would hide the real library.
    if (!forced || contains(main, folder) || fs::path(folder).filename() == "stubs") continue;
    steps.push_back(prepend("LD_LIBRARY_PATH", folder.empty() || folder == "." ? tree : tree / folder));
  }
  // The filters ask the loader, which does not know a named level.
  if (forced && !parse_level(artifact.level).hwcaps && tree.filename() == artifact.level) {
    const fs::path prefix = tree.parent_path().parent_path();
    steps.push_back(prepend("LD_LIBRARY_PATH", prefix / layout::kPointers / "glibc-hwcaps" / artifact.level,
                            Step::Kind::kPrependIfFolder));
  }
  for (const auto& folder : main) steps.push_back(prepend("LD_LIBRARY_PATH", tree / folder));
  if (has_folder(artifact, "bin")) steps.push_back(prepend("PATH", tree / "bin"));
  return steps;
}

// A build's compilers are led by the shim, and a build may source a profile.
bool is_for_user(const Audience& audience) {
  return audience.use == Audience::Use::kSession || audience.use == Audience::Use::kModule;
}

// Each variable with a folder, the most important last. A tree for cmsBuild gets no macros that cmsBuild would hide.
std::vector<std::pair<const char*, const char*>> usual_folders(const Audience& audience) {
  std::vector<std::pair<const char*, const char*>> folders{{"PKG_CONFIG_PATH", "share/pkgconfig"},
                                                           {"PKG_CONFIG_PATH", "lib64/pkgconfig"},
                                                           {"PKG_CONFIG_PATH", "lib/pkgconfig"}};
  if (audience.use != Audience::Use::kProfile && audience.exports_versions)
    folders.emplace_back("ACLOCAL_PATH", "share/aclocal");
  return folders;
}

Steps user_paths(const Artifact& artifact, const fs::path& tree) {
  Steps steps;
  std::set<fs::path> of_modules;
  std::set<fs::path> of_libraries;
  bool has_pc = false;
  for (const FileEntry& file : artifact.files) {
    const std::string_view folder = std::string_view(file.path).substr(0, file.path.rfind('/'));
    if (file.is_fortran_module() && !file.path.ends_with("go.mod")) of_modules.insert(folder);
    if ((folder == "lib" || folder == "lib64") && (file.path.ends_with(".so") || file.path.ends_with(".a")))
      of_libraries.insert(folder);
    has_pc = has_pc || file.path.ends_with(".pc");
  }
  for (const auto& folder : of_libraries) steps.push_back(prepend("LIBRARY_PATH", tree / folder));
  for (const auto& folder : of_modules) steps.push_back(prepend("CPATH", tree / folder));
  if (has_folder(artifact, "include")) steps.push_back(prepend("CPATH", tree / "include"));
  // pkg-config leaves out the folders of those two. But gfortran does not look for modules in CPATH, and a linker may
  // search the host before LIBRARY_PATH.
  if (has_pc && !of_modules.empty())
    steps.push_back({Step::Kind::kDefault, "PKG_CONFIG_ALLOW_SYSTEM_CFLAGS", Value::literal("1")});
  if (has_pc && !of_libraries.empty())
    steps.push_back({Step::Kind::kDefault, "PKG_CONFIG_ALLOW_SYSTEM_LIBS", Value::literal("1")});
  for (const char* folder : {"man", "share/man"}) {
    if (has_folder(artifact, folder)) steps.push_back(prepend("MANPATH", tree / folder));
  }
  return steps;
}

// An interpreter finds its own. A spec with PYTHON3PATH or the like, as in cmsdist, has chosen another way.
Strings site_packages(const Manifest& package, const Artifact& artifact) {
  Strings folders;
  for (const EnvStep& step : package.env) {
    if (step.variable.starts_with("PYTHON") && step.variable.ends_with("PATH")) return folders;
  }
  for (const FileEntry& file : artifact.files) {
    if (!file.path.ends_with("/site-packages") && !file.path.ends_with("/dist-packages")) continue;
    const fs::path above = fs::path(file.path).parent_path();
    if (contains(words("lib lib64 local/lib"), above.parent_path().native()) &&
        artifact.find((above / "os.py").native()) == nullptr)
      folders.push_back(file.path);
  }
  return folders;
}

}  // namespace

Step prepend(const char* variable, const fs::path& folder, Step::Kind kind) {
  return {kind, variable, Value::literal(folder)};
}

Strings main_library_dirs(const Artifact& artifact) {
  Strings folders;
  for (const std::string folder : {"lib64", "lib"}) {
    if (!contains(artifact.library_dirs, folder) && !has_folder(artifact, folder)) continue;
    // The folder may be a link, or hold only links to libraries that lie elsewhere.
    const auto leads_to_library = [&](const FileEntry& file) {
      if (file.type != FileEntry::Type::kLink) return false;
      return file.path == folder || (has_text(file.path, ".so") && fs::path(file.path).parent_path() == folder);
    };
    if (contains(artifact.library_dirs, folder) || std::ranges::any_of(artifact.files, leads_to_library)) {
      folders.push_back(folder);
    }
  }
  return folders;
}

Steps own_run_paths(const Manifest& package, const Audience& audience) {
  const fs::path prefix = audience.root / package.directory();
  const Artifact& chosen = package.artifact_for(audience.run_level);
  Steps steps = run_paths(chosen, package.tree(prefix, audience.run_level),
                          !audience.run_level.empty() && package.variants.size() > 1);
  // A bound variant adds the names that only it has. The plain ones must stay the baseline's, at any level.
  if (std::ranges::any_of(package.variants, &Artifact::is_bound)) {
    for (auto artifact = package.variants.rbegin(); artifact != package.variants.rend(); ++artifact) {
      const bool is_plain = &*artifact == (chosen.is_bound() ? package.variants.data() : &chosen);
      for (const auto& folder : artifact->is_bound() || is_plain ? main_library_dirs(*artifact) : Strings()) {
        const Step step = prepend("LD_LIBRARY_PATH", package.tree(prefix, artifact->level) / folder);
        steps.insert(is_plain ? steps.end() : steps.begin(), step);
      }
    }
  }
  // A build needs them all, and so does a level that the loader cannot choose.
  if (audience.use == Audience::Use::kBuild ||
      (&chosen != package.variants.data() && !parse_level(chosen.level).hwcaps))
    return steps;
  for (Step& step : steps) {
    // The linker then gives a user's new program the RUNPATH that our own have.
    if (step.name == "LD_LIBRARY_PATH" &&
        contains(package.shadowing_dirs, fs::path(step.value.text()).filename().string()))
      step.name = "LD_RUN_PATH";
  }
  return steps;
}

Steps choice_steps(const Manifest& package, const fs::path& prefix) {
  Steps steps;
  bool loader_knows_all = true;
  for (size_t i = 1; i < package.variants.size(); ++i) {
    const Artifact& artifact = package.variants[i];
    if (artifact.is_bound()) continue;
    loader_knows_all = loader_knows_all && parse_level(artifact.level).hwcaps;
    for (Step& step : run_paths(artifact, variant_tree(prefix, artifact.level), true)) {
      step.if_answer = artifact.level;
      steps.push_back(std::move(step));
    }
  }
  if (steps.empty()) return steps;
  const std::string chooser = shell_quote((prefix / kLevelChooser).string());
  // glibc's loader got this option together with the hwcaps folders, also where a distribution backported them.
  const std::string command =
      loader_knows_all ? fmt::format("{} --help >/dev/null 2>&1 || {}", package.machine().loader, chooser) : chooser;
  steps.insert(steps.begin(), {Step::Kind::kAsk, "", Value::literal(command)});
  return steps;
}

Steps development_paths(const Manifest& package, const Audience& audience) {
  const Artifact& artifact = package.artifact_for(audience.level);
  const fs::path tree = package.tree(audience.root / package.directory(), audience.level);
  Steps steps;
  for (const auto& [variable, folder] : usual_folders(audience)) {
    if (has_folder(artifact, folder)) steps.push_back(prepend(variable, tree / folder));
  }
  bool for_cmake =
      std::ranges::count(steps, "PKG_CONFIG_PATH", &Step::name) > 0 || !main_library_dirs(artifact).empty();
  for (const char* folder : {"include", "cmake", "lib/cmake", "lib64/cmake", "share/cmake"}) {
    for_cmake = for_cmake || has_folder(artifact, folder);
  }
  const auto is_archive = [](const auto& file) { return file.path.starts_with("lib") && file.path.ends_with(".a"); };
  if (for_cmake || std::ranges::any_of(artifact.files, is_archive)) steps.push_back(prepend("CMAKE_PREFIX_PATH", tree));
  for (const auto& folder : audience.exports_versions ? site_packages(package, artifact) : Strings())
    steps.push_back(prepend("PYTHONPATH", tree / folder));
  if (is_for_user(audience)) append(steps, user_paths(artifact, tree));
  return steps;
}

Steps system_development_paths(const fs::path& prefix, const Audience& audience) {
  Steps steps{prepend("CMAKE_PREFIX_PATH", prefix)};
  for (const auto& [variable, folder] : usual_folders(audience))
    steps.push_back(prepend(variable, prefix / folder, Step::Kind::kPrependIfFolder));
  return steps;
}

Strings python_folders(const Manifest& package, const Artifact& artifact) {
  return concat(site_packages(package, artifact), package.own_folders_in("PYTHONPATH"));
}

}  // namespace bld::env
