// Which packages a change touches: through their hashes, or through what the base's builds have read.

#include "change/comparisons.hpp"

#include "env/toolfiles.hpp"
#include "plan/identity.hpp"
#include "reuse/witness.hpp"

namespace bld::change {
namespace {

bool has_other_toolfiles(const Side& base, const Package& before, const Side& change, const Package& after) {
  try {
    return env::load_toolfile_templates(base.settings(), before).texts !=
           env::load_toolfile_templates(change.settings(), after).texts;
  } catch (const Error&) {
    // The build will report it.
    return true;
  }
}

std::optional<Touched> compare_package(const Side& base, const Side& change, const Package& after) {
  const Package* before = base.plan().find(after.name);
  if (before == nullptr || before->system) return Touched{after.name, "added"};
  Strings own;
  Strings through;
  const auto sort_out = [&](const HashInputs& old_inputs, const HashInputs& new_inputs) {
    for (const plan::Change& input : plan::compare_inputs(old_inputs, new_inputs)) {
      const std::string dependency = input.kind == "changed" ? input.dependency() : "";
      dependency.empty() ? add_unique(own, input.label) : add_unique(through, dependency);
    }
  };
  sort_out(before->inputs, after.inputs);
  for (const Variant& variant : after.variants) {
    const Variant& earlier = before->variant_for(variant.level);
    if (before->hash == after.hash && earlier.level == variant.level) sort_out(earlier.inputs, variant.inputs);
  }
  if (!std::ranges::equal(before->variants, after.variants, {}, &Variant::level, &Variant::level))
    add_unique(own, "levels");
  if (has_other_toolfiles(base, *before, change, after)) own.emplace_back("toolfiles");
  if (!own.empty()) return Touched{after.name, "changed", own};
  if (!through.empty()) return Touched{after.name, "affected", through};
  return std::nullopt;
}

const Package* same_in_base(const Side& base, const Package& after) {
  const Package* before = base.plan().find(after.name);
  return before != nullptr && !before->system && before->hash == after.hash ? before : nullptr;
}

}  // namespace

std::vector<Touched> find_touched(const Side& base, const Side& change) {
  std::vector<Touched> touched;
  for (const Package& package : change.plan().packages()) {
    if (package.system) continue;
    if (auto found = compare_package(base, change, package)) touched.push_back(std::move(*found));
  }
  for (const Package& package : base.plan().packages()) {
    const Package* now = change.plan().find(package.name);
    // One that cannot be planned is not gone, and its dependencies may be missing for its sake.
    const bool gone = now == nullptr ? change.errors().empty() : now->system.has_value();
    if (!package.system && gone) touched.push_back({package.name, "removed"});
  }
  return touched;
}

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
