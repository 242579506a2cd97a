#include "reuse/decision.hpp"

namespace bld::reuse {

std::string action_name(Action action) {
  constexpr std::array kNames{"reuse", "download", "restamp", "build", "system"};
  return kNames.at(static_cast<size_t>(action));
}

void Decision::sum_up() {
  action = Action::kReuse;
  for (const VariantDecision& variant : variants) action = std::max(action, variant.action);
}

bool has_retired_levels(const Manifest& installed, const Package& package) {
  return !package.vectorized && installed.variants.size() > 1;
}

void mark_needed(const Plan& plan, Decisions& decisions) {
  for (auto& decision : decisions) decision.second.needed = false;
  // A build sees the build dependencies of its build dependencies, so that need is handed down.
  std::map<std::string, bool> seen_with_build;
  std::vector<std::pair<std::string, bool>> open;
  const auto want = [&](const Strings& names, bool with_build) {
    for (const auto& name : names) open.emplace_back(name, with_build);
  };
  want(plan.targets, false);
  while (!open.empty()) {
    const Package& package = plan.at(open.back().first);
    Decision& decision = decisions.at(package.name);
    const bool with_build = open.back().second || decision.action == Action::kBuild;
    open.pop_back();
    if (decision.needed && (seen_with_build[package.name] || !with_build)) continue;
    decision.needed = true;
    seen_with_build[package.name] = with_build;
    for (const Strings* names : {&package.run_requires, &package.implicit_requires, &package.companions}) {
      want(*names, false);
    }
    for (const auto& directory : decision.installed ? decision.installed->kept() : decision.kept) {
      if (plan.find(store::package_of(directory)) != nullptr) want({store::package_of(directory)}, false);
    }
    if (!with_build) continue;
    want(package.build_requires, true);
    want(package.implicit_build_requires, true);
  }
}

}  // namespace bld::reuse
