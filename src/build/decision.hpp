#pragma once

#include "fetch/fetcher.hpp"
#include "model/plan.hpp"
#include "store/store.hpp"

namespace bld::build {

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
  std::optional<Manifest> installed;      // only if its images are fit to keep
  bool needed = false;                    // a package that is only there to build a reused one is not

  bool has(Action wanted) const;
};
using Decisions = std::map<std::string, Decision>;

Decision decide(const Plan& plan, const Package& package, const store::Store& store, const fetch::Fetcher& fetcher,
                bool rebuild);
// `rebuild` applies to the plan's targets alone.
Decisions decide_all(const Plan& plan, const store::Store& store, const fetch::Fetcher& fetcher, bool rebuild);
// Sets Decision::needed from the packages' actions.
void mark_needed(const Plan& plan, Decisions& decisions);

// Says which source has been pinned to another digest than `built` was made from, or nothing.
std::string changed_pin(const Manifest& built, const Package& package, const fetch::Fetcher& fetcher);

}  // namespace bld::build
