#include "builder/build.hpp"

namespace bld::builder {
namespace {

// A file or folder of a dependency.
struct Offer {
  std::string dependency;
  fs::path host;
  fs::path seen;
  const Artifact* artifact = nullptr;

  Offer operator/(const fs::path& name) const { return {dependency, host / name, seen / name}; }
  bool is_folder() const { return os::is_real_folder(host); }
};
using OffersByName = std::map<fs::path, std::vector<Offer>>;

// The run closure and the direct build dependencies, the nearest first. What a build tool needs for itself is not the
// package's choice, but a library's headers need those of its dependencies.
std::vector<Offer> declared_trees(const Workspace& workspace) {
  const os::Sysroot& sysroot = workspace.machine.platform.sysroot();
  Strings names = workspace.package().build_requires;
  for (const Manifest* package : workspace.visible.packages) {
    const Artifact& files = package->variants.front();
    if (!contains(workspace.package().build_requires, package->name) || files.find("include") == nullptr ||
        files.find("bin") != nullptr)
      continue;
    for (const Dependency& below : package->dependencies) names.push_back(below.name);
  }
  for (const Package* dependency : workspace.job.plan.run_closure(workspace.package()))
    names.push_back(dependency->name);
  std::vector<Offer> trees;
  for (const Dependency& system : workspace.visible.system) {
    const fs::path prefix = sysroot.real(system.system_prefix);
    if (!contains(names, system.name) || os::is_within("/usr", prefix) || prefix == "/usr/local") continue;
    trees.push_back({system.name, sysroot.on_disk(system.system_prefix), system.system_prefix});
  }
  for (const Manifest* dependency : workspace.visible.packages) {
    if (!contains(names, dependency->name)) continue;
    const fs::path tree = dependency->tree(dependency->directory(), workspace.variant.level);
    trees.push_back({dependency->name, workspace.root() / tree, workspace.stage.alias() / tree,
                     &dependency->artifact_for(workspace.variant.level)});
  }
  std::ranges::reverse(trees);
  return trees;
}

void add_entries(const Offer& folder, OffersByName& offers) {
  for (const fs::path& entry : store::entries_of(folder.host))
    offers[entry.filename()].push_back(folder / entry.filename());
}

void find_rivals(const Offer& own, const fs::path& host, std::vector<RivalHeader>& rivals) {
  std::error_code unreadable;
  for (const fs::path& entry : store::entries_of(own.host)) {
    const fs::path name = entry.filename();
    const auto other = fs::status(host / name, unreadable);
    if (fs::is_regular_file(other) && !fs::equivalent(entry, host / name, unreadable)) {
      rivals.push_back({own.dependency, fs::canonical(host / name), own.seen / name});
    } else if (fs::is_directory(other) && (own / name).is_folder()) {
      find_rivals(own / name, host / name, rivals);
    }
  }
}

// The first offer of a name wins. A folder gets one link, unless several dependencies have a folder of that name.
void link_offers(const OffersByName& all, const fs::path& folder, const fs::path& seen, SearchFolder& search) {
  fs::create_directories(folder);
  for (const auto& [name, offers] : all) {
    if (offers.size() > 1 && std::ranges::all_of(offers, &Offer::is_folder)) {
      OffersByName below;
      for (const Offer& offer : offers) add_entries(offer, below);
      link_offers(below, folder / name, seen / name, search);
    } else {
      fs::create_symlink(search.links[seen / name] = offers[0].seen, folder / name);
    }
  }
}

}  // namespace

SearchFolder make_search_folder(const Workspace& workspace) {
  const platform::Platform& platform = workspace.machine.platform;
  SearchFolder search;
  OffersByName headers;
  OffersByName libraries;
  for (const Offer& tree : declared_trees(workspace)) {
    const size_t rivals = search.rivals.size();
    for (const auto& host : platform.header_folders())
      find_rivals(tree / "include", platform.sysroot().on_disk(host), search.rivals);
    // cmsBuild shows a compiler no dependency, and a configure script turns on whatever it finds. So in a tree for
    // cmsBuild, a dependency only takes the place of what the host would have given.
    if (!workspace.job.plan.preamble.empty() && search.rivals.size() == rivals) continue;
    add_entries(tree / "include", headers);
    for (const char* folder : {"lib64", "lib"}) add_entries(tree / folder, libraries);
    // Fortran's modules have no agreed place.
    for (size_t i = 0; tree.artifact != nullptr && i < tree.artifact->files.size(); ++i) {
      const FileEntry& file = tree.artifact->files[i];
      if (file.is_fortran_module()) headers[fs::path(file.path).filename()].push_back(tree / file.path);
    }
  }
  for (RivalHeader& rival : search.rivals) rival.host = platform.sysroot().seen(rival.host);
  // gcc would also take start files and its `specs` from there.
  std::erase_if(libraries, [](const auto& entry) {
    return entry.first.extension() != ".a" && !has_text(entry.first.native(), ".so");
  });
  if (headers.empty() && libraries.empty()) return search;
  const fs::path folder = workspace.folder / "scripts/first";
  search.seen = workspace.seen_scripts / "first";
  link_offers(headers, folder / "include", search.seen / "include", search);
  link_offers(libraries, folder / "lib", search.seen / "lib", search);
  // On Enterprise Linux, gcc puts a folder of LIBRARY_PATH before the host's only under this name.
  fs::create_directory_symlink("lib", folder / "lib64");
  return search;
}

}  // namespace bld::builder
