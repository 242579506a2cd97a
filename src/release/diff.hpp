#pragma once

#include "release/release.hpp"

namespace bld::release {

struct Difference {
  const Member* before = nullptr;  // null if it was added
  const Member* after = nullptr;   // null if it was removed
  std::map<std::string, std::pair<std::string, std::string>> facts;

  const Member& any() const { return after != nullptr ? *after : *before; }
};

// By package. Members with the same presets stand for one another: first those of one version, then the rest in order.
std::vector<Difference> compare(const Release& before, const Release& after);

}  // namespace bld::release
