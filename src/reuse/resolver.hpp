#pragma once

#include <set>

#include "reuse/decision.hpp"
#include "reuse/offers.hpp"
#include "reuse/witness.hpp"

namespace bld::reuse {

// Decides where each variant comes from. It changes nothing in the root. Threads may ask about different packages.
class Resolver {
 public:
  struct Options {
    bool rebuild = false;  // of the plan's targets
    bool force_relocation = false;
  };
  // Tells what a build of each level would be told. That takes the sources and the installed dependencies.
  using Expect = std::function<std::vector<builder::Expectation>()>;

  // All the arguments outlive it. Without `offers`, no cache is asked.
  Resolver(const Plan& plan, const store::Store& store, Witness& witness, Offers* offers, Options options)
      : plan_(plan),
        store_(store),
        witness_(witness),
        offers_(offers != nullptr && offers->has_caches() ? offers : nullptr),
        options_(options) {}

  // The decision that counts is made under the package's lock, once its dependencies are installed. Without `expect`,
  // nothing is restamped.
  Decision resolve(const Package& package, const Expect& expect = {});
  // What the root alone can give, whatever the options say.
  Decision find_installed(const Package& package) { return from_root(package, false, false); }

  // The same for the whole plan, ahead of the work, so that a run knows what to fetch. It takes a dependency that is
  // yet to be built to come out as its dependents knew it. The `finished` packages are this run's own, and stay.
  Decisions forecast(const std::set<std::string>& finished = {});

  bool is_rebuilt(const Package& package) const { return options_.rebuild && contains(plan_.targets, package.name); }
  // Whether a root has a build of the package that resolve() would look at for a restamp.
  bool has_earlier_builds(const Package& package) const;
  // Rules out an earlier build whose files could not be taken after all.
  void refuse(const Manifest& earlier, const std::string& reason);

 private:
  std::string reason_to_discard(const Manifest& installed, const Package& package, const store::Store& store);
  std::optional<Manifest> find_upstream(const Package& package);
  // With `completes`, a level that has needed another machine is missing if this one can have it.
  Decision from_root(const Package& package, bool rebuild, bool completes = true);
  const cache::Search& search_caches(const Package& package, const Variant& variant);
  bool is_within_reach(const Package& package, const Variant& variant);
  void add_downloads(const Package& package, Decision& decision);
  void tell_witness(const Package& package, const Decision& decision);
  // These are in restamp.cpp.
  void try_restamp(const Package& package, const Expect& expect, Decision& decision);
  std::string obstacle_in(const Manifest& earlier, const Package& package, const Decision& decision);
  std::string restamp_from_caches(const Package& package, Decision& decision);

  const Plan& plan_;
  const store::Store& store_;
  Witness& witness_;
  Offers* offers_;  // null if there is no cache to ask
  Options options_;
  std::mutex mutex_;
  std::map<fs::path, std::string> refused_;  // by prefix
};

}  // namespace bld::reuse
