#include "engine/machine.hpp"

#include "engine/decision.hpp"
#include "engine/describe.hpp"
#include "store/verify.hpp"

namespace bld::engine {

Dependencies Machine::installed(const Plan& plan, const std::vector<const Package*>& packages) {
  const std::lock_guard lock(mutex_);
  Dependencies dependencies;
  for (const Package* package : packages) {
    if (package->system) {
      dependencies.system.push_back(as_dependency(plan, *package));
      continue;
    }
    if (!installed_.contains(package->name)) {
      std::optional<Manifest> found = store.find(plan.directory(*package));
      if (!found || !has_all_variants(*found, *package)) {
        throw Error::failure("its dependency " + package->name + " is not installed").hint("run bld again");
      }
      store::require_intact(store, found->directory());
      installed_.emplace(package->name, std::move(*found));
    }
    dependencies.packages.push_back(&installed_.at(package->name));
  }
  return dependencies;
}

}  // namespace bld::engine
