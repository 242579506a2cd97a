#include "change/comparisons.hpp"

#include "env/toolfiles.hpp"
#include "plan/changes.hpp"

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

}  // namespace bld::change
