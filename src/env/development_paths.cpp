#include "env/development_paths.hpp"

#include <set>

#include "env/run_paths.hpp"

namespace bld::env {
namespace {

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
  const auto is_archive = [](const FileEntry& file) {
    return file.path.starts_with("lib") && file.path.ends_with(".a");
  };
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
  constexpr std::string_view kOwnTree = "${BLD_PREFIX}/";
  Strings folders = site_packages(package, artifact);
  for (const EnvStep& step : package.env) {
    if (step.variable == "PYTHONPATH" && step.value.starts_with(kOwnTree))
      folders.push_back(step.value.substr(kOwnTree.size()));
  }
  return folders;
}

}  // namespace bld::env
