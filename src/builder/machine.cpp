#include "builder/machine.hpp"

#include "builder/describe.hpp"
#include "store/verify.hpp"

namespace bld::builder {

bool has_variant(const Manifest& manifest, const Variant& variant) {
  const Artifact* artifact = manifest.find(variant.level);
  return artifact != nullptr && artifact->key == variant.key;
}

bool has_all_variants(const Manifest& manifest, const Package& package) {
  return std::ranges::all_of(package.variants, [&](const Variant& variant) { return has_variant(manifest, variant); });
}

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

}  // namespace bld::builder
