#pragma once

#include "engine/witness.hpp"
#include "model/plan.hpp"
#include "store/store.hpp"

namespace bld::engine {

enum class Action { kReuse, kDownload, kBuild, kSystem };
std::string action_name(Action action);

struct VariantDecision {
  Action action = Action::kBuild;
  std::string reason;
};

// The plan for one package, held against what is installed.
struct Decision {
  Action action = Action::kBuild;         // kBuild if any variant's is, else kDownload if any is
  std::vector<VariantDecision> variants;  // as Package::variants
  std::optional<Manifest> installed;      // only if its artifacts are fit to keep
  Strings kept;                           // Artifact::kept of its downloads
  bool needed = false;                    // a package that is only there to build a reused one is not

  bool has(Action wanted) const;
  // Sets `action` by those of the variants.
  void sum_up();
};
using Decisions = std::map<std::string, Decision>;

// By its key, and whatever it was seen to read.
bool has_variant(const Manifest& manifest, const Variant& variant);
bool has_all_variants(const Manifest& manifest, const Package& package);
// Levels that a package no longer has must go, or the launcher would still choose them.
bool has_retired_levels(const Manifest& installed, const Package& package);

Decision decide(const Plan& plan, const Package& package, const store::Store& store, Witness& witness, bool rebuild);
// `rebuild` applies to the plan's targets alone.
Decisions decide_all(const Plan& plan, const store::Store& store, Witness& witness, bool rebuild);
// Sets Decision::needed from the packages' actions.
void mark_needed(const Plan& plan, Decisions& decisions);

}  // namespace bld::engine
