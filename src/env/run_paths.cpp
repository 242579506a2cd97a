#include "env/run_paths.hpp"

#include <fmt/format.h>

#include "isa/level.hpp"

namespace bld::env {
namespace {

// glibc's loader got this option together with the hwcaps folders, also where a distribution backported them.
constexpr std::string_view kLoaderHasHwcaps = "/lib64/ld-linux-x86-64.so.2 --help >/dev/null 2>&1";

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

}  // namespace

Step prepend(const char* variable, const fs::path& folder, Step::Kind kind) {
  return {kind, variable, Value::literal(folder)};
}

bool has_folder(const Artifact& artifact, std::string_view path) {
  const FileEntry* entry = artifact.find(path);
  return entry != nullptr && !entry->is_file();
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
  const std::string command = loader_knows_all ? fmt::format("{} || {}", kLoaderHasHwcaps, chooser) : chooser;
  steps.insert(steps.begin(), {Step::Kind::kAsk, "", Value::literal(command)});
  return steps;
}

}  // namespace bld::env
