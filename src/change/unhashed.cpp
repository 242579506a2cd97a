#include "change/comparisons.hpp"

#include "reuse/witness.hpp"

namespace bld::change {
namespace {

const Package* same_in_base(const Side& base, const Package& after) {
  const Package* before = base.plan().find(after.name);
  return before != nullptr && !before->system && before->hash == after.hash ? before : nullptr;
}

}  // namespace

Strings readers_of_edited_specs(const Side& base, const Side& change) {
  std::map<fs::path, bool> edited;
  Strings names;
  for (const Package& after : change.plan().packages()) {
    const Package* before = after.sees_specs ? same_in_base(base, after) : nullptr;
    if (before == nullptr) continue;
    if (!edited.contains(after.spec_folder)) {
      edited[after.spec_folder] = plan::SpecView::of(base.settings(), *before).states() !=
                                  plan::SpecView::of(change.settings(), after).states();
    }
    if (edited.at(after.spec_folder)) names.push_back(after.name);
  }
  return names;
}

std::map<std::string, HashInputs> unhashed_changes(Side& base, Side& change) {
  const reuse::Witness of_base(base.settings(), base.plan(), base.project().planner().platform());
  reuse::Witness of_change(change.settings(), change.plan(), change.project().planner().platform());
  const Strings readers = readers_of_edited_specs(base, change);
  std::map<std::string, HashInputs> inputs;
  for (const Package& after : change.plan().packages()) {
    const Package* before = same_in_base(base, after);
    if (before == nullptr) continue;
    const auto add = [&](const std::string& label, const std::string& value) {
      inputs[after.name].push_back({label, value});
    };

    const auto old_sources = builder::loose_sources(*before);
    for (const auto& [key, source] : builder::loose_sources(after)) {
      const auto digest = of_change.digest_of(*source);
      if (digest != of_base.digest_of(*old_sources.at(key)))
        add("digest of " + PackageRead::parse(key)->item, digest.value_or(""));
    }
    if (before->variants.size() > 1 && !after.vectorized) add("levels", "");
    if (!contains(readers, after.name)) continue;
    const Manifest* built = base.installed(after.name);
    // The edit may be what mends it.
    if (built == nullptr) add("the spec folder", "");
    for (const reuse::ChangedRead& read :
         built != nullptr ? of_change.changes(*built, after) : std::vector<reuse::ChangedRead>()) {
      const auto of_package = PackageRead::parse(read.key);
      if (of_package && of_package->kind == "specs" && of_package->package == after.name)
        add("file " + of_package->item, read.now);
    }
  }
  return inputs;
}

}  // namespace bld::change
