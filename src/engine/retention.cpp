#include "engine/retention.hpp"

namespace bld::engine {

Strings planned_directories(const Plan& plan) {
  Strings directories;
  for (const Package& package : plan.packages()) {
    if (!package.system) directories.push_back(plan.directory(package));
  }
  return directories;
}

Strings companion_directories(const Plan& plan, const Package& package) {
  Strings directories;
  std::vector<const Package*> open{&package};
  for (size_t next = 0; next < open.size(); ++next) {
    for (const Package* dependency : plan.run_closure(*open[next])) add_unique(open, dependency);
    for (const auto& name : open[next]->companions) {
      const Package& companion = plan.at(name);
      add_unique(open, &companion);
      if (!companion.system) add_unique(directories, plan.directory(companion).string());
    }
  }
  return directories;
}

}  // namespace bld::engine
