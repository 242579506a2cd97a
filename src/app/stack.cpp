#include "app/stack.hpp"

#include "rpmspec/version_order.hpp"

namespace bld::app {
namespace {

std::string version_in(const StackItem& item) { return has_text(item.target, "@") ? split(item.target, '@')[1] : ""; }

// The spec's own version, then the highest, and of those the build with the fewest presets.
bool is_preferred(const StackItem& a, const StackItem& b) {
  if (version_in(a).empty() != version_in(b).empty()) return version_in(a).empty();
  const int order = version_in(a).empty() ? 0 : rpmspec::compare_versions(version_in(a), version_in(b));
  return order != 0 ? order > 0 : a.presets.size() < b.presets.size();
}

}  // namespace

std::string StackPart::title() const {
  return some_of(targets) + (presets.empty() ? "" : " with " + join(presets, ", "));
}

SiteStack::SiteStack(Project& project, const config::Options& options, const Strings& targets)
    : project_(project),
      is_named_(!targets.empty()),
      is_varied_(project.settings().is_overridden || !options.presets.empty()) {
  if (is_named_) {
    parts_.push_back({&project, targets});
    return;
  }
  std::vector<StackItem> items = project.settings().stack;
  if (items.empty())
    throw Error::usage("no package is named, and build.yaml has no stack")
        .note("example: bld build ucx")
        .hint("name the packages, or list them under 'stack'; see 'bld build --help'");
  std::ranges::stable_sort(items, is_preferred);
  // A version of one entry must not become that of another's dependency, so it gets a plan of its own.
  std::map<std::pair<Strings, std::string>, size_t> numbers;
  for (const StackItem& item : items) {
    config::Options own = options;
    append(own.presets, item.presets);
    const auto command = [&project, names = join(item.presets, ",")] {
      return project.command() + " --preset " + names;
    };
    Project& planner = item.presets.empty() ? project : projects_.try_emplace(item.presets, own, command).first->second;
    if (planner.store().root() != project.store().root())
      throw Error::usage("a preset of this entry sets another root").at(item.place).hint("a stack has one root");
    const auto [number, is_new] =
        numbers.try_emplace({item.presets, version_in(item).empty() ? "" : item.target}, parts_.size());
    if (is_new) parts_.push_back({&planner, {}, item.presets});
    add_unique(parts_[number->second].targets, item.target);
  }
}

void SiteStack::build(bool keep_going,
                      const std::function<bool(const StackPart&, std::vector<store::Build>*)>& build) const {
  std::vector<store::Build> all;
  bool ok = true;
  for (size_t i = 0; i < parts_.size() && (ok || keep_going); ++i) {
    std::vector<store::Build> own;
    ok = build(parts_[i], is_named_ ? nullptr : &own) && ok;
    all.insert(all.begin(), own.begin(), own.end());
  }
  if (!ok || is_named_) return;
  for (store::Build& next : all) {
    next.standing = !project_.settings().source_overrides.empty() ? store::Standing::kTrial
                    : is_varied_                                  ? store::Standing::kVariation
                                                                  : store::Standing::kOrdinary;
  }
  store::record_builds(project_.store(), all);
}

}  // namespace bld::app
