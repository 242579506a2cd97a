#pragma once

#include "builder/lineage.hpp"

namespace bld::reuse {

enum class Action { kReuse, kDownload, kRestamp, kBuild, kSystem };
std::string action_name(Action action);

struct VariantDecision {
  Action action = Action::kBuild;
  std::string reason;
  std::string offer;  // its key among the Offers, if the files come from a cache
};

// Where a package's variants come from: they are installed, they are taken from elsewhere, or they are built.
struct Decision {
  Action action = Action::kBuild;         // of those of its variants, the last in the list above
  std::vector<VariantDecision> variants;  // as Package::variants
  std::optional<Manifest> installed;      // only if its artifacts are fit to keep
  Strings kept;                           // Artifact::kept of its downloads
  bool needed = false;                    // a package that is only there to build a reused one is not

  // A restamp takes all levels, from this earlier build in a root or else from the caches.
  std::optional<Manifest> earlier;
  std::vector<builder::Expectation> expected;  // as Package::variants
  std::string not_restamped;                   // why a build is needed although there is an earlier one

  bool has(Action wanted) const { return std::ranges::count(variants, wanted, &VariantDecision::action) > 0; }
  bool builds_all() const {
    return std::ranges::count(variants, Action::kBuild, &VariantDecision::action) == std::ssize(variants);
  }
  // Sets `action` by those of the variants.
  void sum_up();
};
using Decisions = std::map<std::string, Decision>;

// Levels that a package no longer has must go, or the launcher would still choose them.
bool has_retired_levels(const Manifest& installed, const Package& package);

// The record of an earlier build's variant as one of `package`. Its files stay as they are, so the record gains the
// names that they hold.
Artifact restamped(Artifact earlier, const Plan& plan, const Package& package, const builder::Expectation& expected);

// Sets Decision::needed from the packages' actions.
void mark_needed(const Plan& plan, Decisions& decisions);

}  // namespace bld::reuse
