#include "engine/decision.hpp"

#include "engine/mixing.hpp"
#include "fetch/url.hpp"
#include "store/upstream.hpp"

namespace bld::engine {
namespace {

// Why nothing of the installed package can be kept, or nothing.
std::string reason_to_discard(const Manifest& installed, const Package& package, const store::Store& store,
                              Witness& witness) {
  if (installed.hash != package.hash) return "its inputs changed";
  if (!store::is_installed_for(installed, store::home_root(store, installed.directory()))) {
    return "it was installed for the root " + installed.root;
  }
  const std::string objection = witness.objection(installed, package);
  return objection.empty() ? wrong_mixing(store, witness.platform(), installed) : objection;
}

// The package of another root is taken whole or not at all, since nothing can be added to it.
std::optional<Manifest> find_upstream(const Plan& plan, const Package& package, const store::Store& store,
                                      Witness& witness) {
  const fs::path directory = plan.directory(package);
  if (fs::is_directory(fs::symlink_status(store.root() / directory))) return std::nullopt;
  std::vector<const store::Store*> stores{&store};
  for (const store::Store& upstream : store.upstreams()) stores.push_back(&upstream);
  for (const store::Store* next : stores) {
    auto found = next->find(directory);
    if (!found || has_retired_levels(*found, package) || !reason_to_discard(*found, package, *next, witness).empty())
      continue;
    if (has_all_variants(*found, package)) return found;
  }
  return std::nullopt;
}

}  // namespace

std::string action_name(Action action) {
  if (action == Action::kDownload) return "download";
  return action == Action::kReuse ? "reuse" : action == Action::kBuild ? "build" : "system";
}

bool Decision::has(Action wanted) const {
  return std::ranges::any_of(variants, [&](const auto& variant) { return variant.action == wanted; });
}

void Decision::sum_up() {
  action = has(Action::kBuild) ? Action::kBuild : has(Action::kDownload) ? Action::kDownload : Action::kReuse;
}

bool has_variant(const Manifest& manifest, const Variant& variant) {
  const Artifact* artifact = manifest.find(variant.level);
  return artifact != nullptr && artifact->key == variant.key;
}

bool has_all_variants(const Manifest& manifest, const Package& package) {
  return std::ranges::all_of(package.variants, [&](const Variant& variant) { return has_variant(manifest, variant); });
}

bool has_retired_levels(const Manifest& installed, const Package& package) {
  return !package.vectorized && installed.variants.size() > 1;
}

Decision decide(const Plan& plan, const Package& package, const store::Store& store, Witness& witness, bool rebuild) {
  if (package.system) return {Action::kSystem};
  Decision decision{Action::kReuse};
  if (!rebuild) decision.installed = find_upstream(plan, package, store, witness);
  if (decision.installed) {
    decision.variants.assign(package.variants.size(), {Action::kReuse, "it is in " + decision.installed->root});
    return decision;
  }
  if (!fs::is_symlink(store.root() / plan.directory(package))) decision.installed = store.find(plan.directory(package));
  const std::string discard =
      decision.installed ? reason_to_discard(*decision.installed, package, store, witness) : "it is not installed";
  if (!discard.empty()) decision.installed.reset();

  for (const Variant& variant : package.variants) {
    const Artifact* artifact = decision.installed ? decision.installed->find(variant.level) : nullptr;
    std::string reason;
    if (!discard.empty()) {
      reason = discard;
    } else if (artifact == nullptr) {
      reason = "this level is new";
    } else if (artifact->key != variant.key) {
      reason = "a dependency's variant for this level changed";
    } else if (rebuild) {
      reason = "--rebuild";
    }
    decision.variants.push_back(reason.empty() ? VariantDecision{Action::kReuse, "it is installed"}
                                               : VariantDecision{Action::kBuild, reason});
    if (!reason.empty()) decision.action = Action::kBuild;
  }
  return decision;
}

Decisions decide_all(const Plan& plan, const store::Store& store, Witness& witness, bool rebuild) {
  Decisions decisions;
  for (const Package& package : plan.packages()) {
    decisions[package.name] = decide(plan, package, store, witness, rebuild && contains(plan.targets, package.name));
  }
  mark_needed(plan, decisions);
  return decisions;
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

}  // namespace bld::engine
