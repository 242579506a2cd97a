#pragma once

#include "change/outcome.hpp"
#include "store/store.hpp"

namespace bld::change {

// What is compared of an installed variant. The base's is taken before the change is built, which may share its prefix.
struct Traits {
  // By kind, and then by a key that leaves out what differs in every build.
  std::map<std::string, std::map<std::string, std::string>> lists;
  std::uint64_t size = 0;
  std::uint64_t memory = 0;
};

Traits read_traits(const store::Store& store, const Manifest& manifest, const Artifact& artifact);
// A kind that only one side has, as the log of a download, is left out.
std::vector<Difference> compare_traits(const std::string& package, const std::string& level, const Traits& before,
                                       const Traits& after);

}  // namespace bld::change
