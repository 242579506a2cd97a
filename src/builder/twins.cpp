#include "builder/twins.hpp"

namespace bld::builder {
namespace {

struct DependencyTree {
  std::string name;
  fs::path host;
  fs::path seen;
};

// The run closure and the direct build dependencies, the nearest first. What a build tool needs for itself is not the
// package's choice.
std::vector<DependencyTree> declared_trees(const Job& job, Machine& machine, const Dependencies& visible,
                                           const std::string& level, const fs::path& alias) {
  Strings names = job.package().build_requires;
  for (const Package* dependency : job.plan.run_closure(job.package())) names.push_back(dependency->name);
  std::vector<DependencyTree> trees;
  for (const Dependency& system : visible.system) {
    const fs::path prefix = machine.platform.sysroot().real(system.system_prefix);
    if (!contains(names, system.name) || os::is_within("/usr", prefix) || prefix == "/usr/local") continue;
    trees.push_back({system.name, machine.platform.sysroot().on_disk(system.system_prefix), system.system_prefix});
  }
  for (const Manifest* dependency : visible.packages) {
    const fs::path tree = dependency->tree(dependency->directory(), level);
    if (contains(names, dependency->name))
      trees.push_back({dependency->name, machine.store.root() / tree, alias / tree});
  }
  std::ranges::reverse(trees);
  return trees;
}

void find_twins(const DependencyTree& tree, const fs::path& host, const fs::path& relative, std::vector<Twin>& twins) {
  std::error_code unreadable;
  for (const fs::path& entry : store::entries_of(tree.host / relative)) {
    const fs::path name = entry.filename();
    const auto other = fs::status(host / name, unreadable);
    if (fs::is_regular_file(other) && !fs::equivalent(entry, host / name, unreadable)) {
      twins.push_back({tree.name, fs::canonical(host / name), tree.seen / relative / name});
    } else if (fs::is_directory(other) && fs::is_directory(fs::symlink_status(entry))) {
      find_twins(tree, host / name, relative / name, twins);
    }
  }
}

void link_tree(const DependencyTree& tree, const fs::path& folder) {
  std::error_code taken;
  for (const auto& name : os::list_tree(tree.host / "include")) {
    if (fs::is_directory(fs::symlink_status(tree.host / "include" / name))) {
      fs::create_directory(folder / "include" / name, taken);
    } else {
      fs::create_symlink(tree.seen / "include" / name, folder / "include" / name, taken);
    }
  }
  for (const char* libraries : {"lib", "lib64"}) {
    for (const fs::path& file : store::entries_of(tree.host / libraries)) {
      if (file.extension() != ".so" && file.extension() != ".a") continue;
      fs::create_symlink(tree.seen / libraries / file.filename(), folder / "lib" / file.filename(), taken);
    }
  }
}

}  // namespace

std::vector<Twin> link_twins(const Job& job, Machine& machine, const Dependencies& visible, const std::string& level,
                             const fs::path& alias, const fs::path& folder) {
  const os::Sysroot& system = machine.platform.sysroot();
  std::vector<Twin> twins;
  for (const DependencyTree& tree : declared_trees(job, machine, visible, level, alias)) {
    const size_t before = twins.size();
    for (const auto& host : machine.platform.header_folders()) find_twins(tree, system.on_disk(host), "include", twins);
    if (twins.size() == before) continue;
    for (const char* part : {"include", "lib"}) fs::create_directories(folder / part);
    link_tree(tree, folder);
  }
  for (Twin& twin : twins) twin.host = system.seen(twin.host);
  return twins;
}

}  // namespace bld::builder
