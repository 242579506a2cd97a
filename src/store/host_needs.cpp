#include <fmt/format.h>
#include <set>
#include "elf/host_libraries.hpp"
#include "elf/info.hpp"
#include "elf/sections.hpp"
#include "store/entry.hpp"

namespace bld::store {
namespace {

std::set<std::string> file_names_within_reach(const Manifest& manifest, const Artifact& artifact,
                                              const std::vector<Manifest>& packages) {
  std::set<std::string> names;
  const auto add = [&](const Artifact& provider) {
    for (const FileEntry& file : provider.files) {
      if (!has_text(file.path, "/stubs/")) names.insert(file.path.substr(file.path.rfind('/') + 1));
    }
  };
  add(artifact);
  for (const Dependency& dependency : manifest.dependencies) {
    for (const Manifest& package : packages) {
      if (package.name == dependency.name && package.hash == dependency.hash) add(package.artifact_for(artifact.level));
    }
  }
  return names;
}

std::optional<fs::path> find_on_host(const HostNeed& need, const Manifest& manifest) {
  // In the loader's order, once the profile has put the system packages on the search path.
  Strings folders;
  for (const Dependency& dependency : manifest.dependencies) {
    const std::string& prefix = dependency.system_prefix;
    if (!prefix.empty() && prefix != "/usr") append(folders, {prefix + "/lib64", prefix + "/lib"});
  }
  append(folders, words(os::get_env("LD_LIBRARY_PATH"), ":"));
  append(folders, need.folders);
  auto paths = mapped<fs::path>(folders, [&](const fs::path& folder) { return folder / need.library; });
  append(paths, elf::host_library_paths(need.library));
  const auto found =
      std::ranges::find_if(paths, [&](auto& path) { return elf::is_loadable(path, manifest.machine()); });
  return found != paths.end() ? std::optional(*found) : std::nullopt;
}

}  // namespace

std::vector<HostNeed> host_needs(const Store& store, const Manifest& manifest, const Artifact& artifact,
                                 const std::vector<Manifest>& packages) {
  const std::set<std::string> provided = file_names_within_reach(manifest, artifact, packages);
  std::vector<HostNeed> needs;
  for (const FileEntry& file : artifact.files) {
    if (file.type != FileEntry::Type::kProgram && file.type != FileEntry::Type::kLibrary) continue;
    const fs::path path = installed_file(store, manifest, artifact, file);
    const elf::Info info = elf::inspect(path).value_or(elf::Info{});
    const Strings folders = without(info.runpath, [](const std::string& folder) { return !folder.starts_with('/'); });
    auto versions = elf::needed_versions(path);
    for (const auto& library : info.needed) {
      if (provided.contains(fs::path(library).filename()) || elf::is_driver_library(library)) continue;
      auto need = std::ranges::find_if(
          needs, [&](const HostNeed& known) { return known.library == library && known.folders == folders; });
      if (need == needs.end()) need = needs.insert(need, {library, {}, folders});
      for (const auto& version : versions[library]) add_unique(need->versions, version);
    }
  }
  return needs;
}

std::string host_problem(const HostNeed& need, const Manifest& manifest) {
  const auto library = find_on_host(need, manifest);
  if (!library) return fmt::format("{} needs {}, which this host lacks", manifest.name, need.library);
  const Strings offered = elf::defined_versions(*library);
  const Strings missing =
      without(need.versions, [&](const std::string& version) { return contains(offered, version); });
  if (missing.empty()) return "";
  return fmt::format("{} needs the symbol version {}, which this host's {} lacks", manifest.name, join(missing, ", "),
                     library->string());
}

void check_host(const Entry& entry) {
  for (const HostNeed& need : entry.needs) {
    if (std::string problem = host_problem(need, entry.manifest); !problem.empty())
      throw Error::failure(std::move(problem));
  }
}

}  // namespace bld::store
