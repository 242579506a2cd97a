#pragma once

#include "builder/arrival.hpp"
#include "reuse/resolver.hpp"

namespace bld::engine {

struct Taking {
  const Plan& plan;
  const store::Store& store;
  reuse::Resolver& resolver;
  reuse::Offers& offers;
  fs::path scratch;  // in the root, and not made yet
};

// Lays out the variants that the decision takes from a cache or an earlier build, lowest first. If one of those sources
// fails, there is nothing, and the resolver will not offer that source again.
std::optional<std::vector<builder::Arrival>> take(const Taking& taking, const Package& package,
                                                  const reuse::Decision& decision);

}  // namespace bld::engine
