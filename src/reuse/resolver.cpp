#include "reuse/resolver.hpp"

#include "builder/mixing.hpp"
#include "isa/cpu.hpp"
#include "relocate/relocate.hpp"
#include "sched/graph.hpp"
#include "store/earlier_names.hpp"
#include "store/store.hpp"

namespace bld::reuse {

// Why nothing of the installed package can be kept, or nothing.
std::string Resolver::reason_to_discard(const Manifest& installed, const Package& package, const store::Store& store) {
  if (installed.hash != package.hash) return "its inputs changed";
  const store::Store home(store::home_root(store, installed.directory()));
  if (!store::is_installed_for(installed, home.root())) return "it was installed for the root " + installed.root;
  for (const auto& entry : store::needed_names(installed)) {
    if (!fs::exists(home.root() / entry.first)) return "its files name " + entry.first + ", which is gone";
  }
  std::string reason = witness_.objection(installed, package);
  // Through an earlier name, the loader would still find a level that is about to be dropped.
  Macros staying = installed.files_states();
  if (has_retired_levels(installed, package))
    std::erase_if(staying, [&](const auto& entry) { return entry.first != installed.variants[0].level; });
  if (reason.empty()) reason = witness_.objection(installed.earlier_names(), home, package, staying);
  return reason.empty() ? builder::wrong_mixing(store, witness_.platform(), installed) : reason;
}

// The package of another root is taken whole or not at all, since nothing can be added to it.
std::optional<Manifest> Resolver::find_upstream(const Package& package) {
  const fs::path directory = plan_.directory(package);
  if (!package.adopted && fs::is_directory(fs::symlink_status(store_.root() / directory))) return std::nullopt;
  std::vector<const store::Store*> stores{&store_};
  for (const store::Store& upstream : store_.upstreams()) stores.push_back(&upstream);
  for (const store::Store* next : stores) {
    auto found = next->find(directory);
    // Nothing else could be had, whatever it has read.
    if (found && package.adopted && found->hash == package.hash) return found;
    if (found && !has_retired_levels(*found, package) && builder::has_all_variants(*found, package) &&
        reason_to_discard(*found, package, *next).empty())
      return found;
  }
  return std::nullopt;
}

Decision Resolver::from_root(const Package& package, bool rebuild, bool completes) {
  if (package.system) return {Action::kSystem};
  Decision decision{Action::kReuse};
  if (!rebuild) decision.installed = find_upstream(package);
  if (!decision.installed && package.adopted)
    throw Error::usage(package.name + " has no spec here, so it cannot be built").hint("name its folder with --specs");
  if (decision.installed) {
    decision.variants.assign(package.variants.size(), {Action::kReuse, "it is in " + decision.installed->root});
    return decision;
  }
  const fs::path directory = plan_.directory(package);
  if (!fs::is_symlink(store_.root() / directory)) decision.installed = store_.find(directory);
  const std::string discard =
      decision.installed ? reason_to_discard(*decision.installed, package, store_) : "it is not installed";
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
    } else if (completes && artifact->mixing.needs_machine && is_within_reach(package, variant)) {
      reason = "the machine that built the other levels could not build this one";
    }
    decision.variants.push_back(reason.empty() ? VariantDecision{Action::kReuse, "it is installed"}
                                               : VariantDecision{Action::kBuild, reason});
  }
  decision.sum_up();
  return decision;
}

const cache::Search& Resolver::search_caches(const Package& package, const Variant& variant) {
  const auto accept = [&](const store::Entry& entry) {
    if (entry.manifest.hash != package.hash || entry.manifest.directory() != plan_.directory(package))
      throw Error::failure("it is signed for another package");
    if (entry.artifact().mixing.needs_machine && isa::can_run(variant.level))
      throw Error::failure("the machine that made the entry could not build this level");
    std::string reason = witness_.objection(entry.manifest, package);
    if (reason.empty()) reason = builder::known_wrong_mixing(witness_.platform(), entry.manifest);
    if (!reason.empty()) throw Error::failure(reason);
    relocate::check_move(entry.manifest, entry.artifact(), store_.root(), options_.force_relocation);
  };
  return offers_->find({package.name, variant.level, variant.key}, accept);
}

// Whether a level that has needed another machine can be had here, by a build or from a cache.
bool Resolver::is_within_reach(const Package& package, const Variant& variant) {
  if (isa::can_run(variant.level)) return true;
  if (offers_ == nullptr) return false;
  const cache::Search& search = search_caches(package, variant);
  return search.hit && !search.hit->artifact().mixing.needs_machine;
}

// A level is downloaded only beside a baseline that is installed or downloaded, and of the same archives.
void Resolver::add_downloads(const Package& package, Decision& decision) {
  if (offers_ == nullptr || is_rebuilt(package)) return;
  std::vector<VariantDecision> variants = decision.variants;
  const Artifact* baseline = variants[0].action == Action::kReuse ? decision.installed->variants.data() : nullptr;
  Macros states = decision.installed ? decision.installed->files_states() : Macros();
  EarlierNames names;
  Strings kept;
  for (size_t i = 0; i < variants.size() && (i == 0 || baseline != nullptr); ++i) {
    if (variants[i].action == Action::kReuse) continue;
    const Variant& variant = package.variants[i];
    const cache::Search& search = search_caches(package, variant);
    if (i == 0 && search.hit) baseline = &search.hit->artifact();
    if (!search.hit) {
      if (!search.refusal.empty()) variants[i].reason = search.refusal;
    } else if (!are_same_archives(baseline->sources, search.hit->artifact().sources)) {
      variants[i].reason = "the cache has it from other archives than the baseline";
    } else {
      variants[i] = {Action::kDownload, "it is in " + offers_->place(variant.key), variant.key};
      append(kept, search.hit->artifact().kept);
      states[variant.level] = search.hit->artifact().files_state();
      names.merge(search.hit->manifest.earlier_names());
    }
  }
  if (const std::string reason = witness_.objection(names, store_, package, states); !reason.empty()) {
    for (VariantDecision& variant : decision.variants) {
      if (variant.action == Action::kBuild) variant.reason = "it is in a cache, but " + reason;
    }
    return;
  }
  decision.variants = std::move(variants);
  decision.kept = std::move(kept);
  decision.sum_up();
}

Decision Resolver::resolve(const Package& package, const Expect& expect) {
  Decision decision = from_root(package, is_rebuilt(package));
  if (decision.action == Action::kBuild) add_downloads(package, decision);
  if (expect && !is_rebuilt(package) && decision.builds_all()) try_restamp(package, expect, decision);
  return decision;
}

void Resolver::tell_witness(const Package& package, const Decision& decision) {
  if (decision.action == Action::kReuse) return witness_.learn(decision.installed.value());
  std::vector<const Artifact*> variants;
  for (size_t i = 0; i < decision.variants.size(); ++i) {
    const VariantDecision& variant = decision.variants[i];
    if (variant.action == Action::kReuse) variants.push_back(decision.installed->find(package.variants[i].level));
    if (variant.action == Action::kDownload) variants.push_back(&offers_->entry(variant.offer).artifact());
  }
  witness_.learn(package.name, variants, !decision.has(Action::kBuild) && !decision.installed);
}

Decisions Resolver::forecast(const std::set<std::string>& finished) {
  constexpr int kParallelRequests = 8;
  Decisions decisions;
  std::map<std::string, Decision> open;  // what the root gives of the packages that a cache may have
  for (const Package& package : plan_.packages()) {
    Decision& decision = decisions[package.name];
    if (finished.contains(package.name) && (decision.installed = store_.find(plan_.directory(package)))) {
      decision.variants.assign(package.variants.size(), {Action::kReuse, "it is installed"});
      decision.sum_up();
    } else {
      decision = from_root(package, is_rebuilt(package));
    }
    tell_witness(package, decision);
    if (decision.action != Action::kBuild || offers_ == nullptr || is_rebuilt(package)) continue;
    open[package.name] = decision;
    // Hoping for a hit leaves out its build dependencies, until a miss calls for them.
    decision.action = Action::kDownload;
  }
  for (std::set<std::string> asked;;) {
    mark_needed(plan_, decisions);
    std::vector<sched::Task> requests;
    for (const auto& [name, of_root] : open) {
      if (!decisions.at(name).needed || !asked.insert(name).second) continue;
      requests.push_back({[this, &package = plan_.at(name), decision = of_root]() mutable {
        return add_downloads(package, decision), true;
      }});
    }
    if (requests.empty()) break;
    sched::run_tasks(requests, {kParallelRequests}, false);
    // The answers are at hand now, and each package is held against the entries of its dependencies.
    for (const Package& package : plan_.packages()) {
      if (!asked.contains(package.name)) continue;
      Decision& decision = decisions.at(package.name) = open.at(package.name);
      add_downloads(package, decision);
      tell_witness(package, decision);
    }
  }
  for (const auto& entry : open) decisions.at(entry.first).sum_up();
  return decisions;
}

}  // namespace bld::reuse
