#include "env/development_paths.hpp"

#include "env/run_paths.hpp"

namespace bld::env {

Steps development_paths(const Artifact& artifact, const fs::path& tree) {
  Steps steps;
  for (const char* folder : {"share/pkgconfig", "lib64/pkgconfig", "lib/pkgconfig"}) {
    if (has_folder(artifact, folder)) steps.push_back(prepend("PKG_CONFIG_PATH", tree / folder));
  }
  bool for_cmake = !steps.empty() || !main_library_dirs(artifact).empty();
  for (const char* folder : {"include", "cmake", "lib/cmake", "lib64/cmake", "share/cmake"}) {
    for_cmake = for_cmake || has_folder(artifact, folder);
  }
  const auto is_archive = [](const FileEntry& file) {
    return file.path.starts_with("lib") && file.path.ends_with(".a");
  };
  if (for_cmake || std::ranges::any_of(artifact.files, is_archive)) steps.push_back(prepend("CMAKE_PREFIX_PATH", tree));
  return steps;
}

}  // namespace bld::env
