#pragma once

#include "programs/installer/source.hpp"
#include "store/entry.hpp"

namespace bld::installer {

struct AreaRequest {
  BundleSource source;
  fs::path target;
  bool force_relocation = false;
  bool check_host = true;
};

// Makes the target a root with the bundle's packages, or adds them to one. Whatever can be refused is refused before
// the first write, and every archive is checked and unpacked before the first package is installed.
// Returns how many variants were not there yet.
size_t make_area(const store::BundleIndex& index, const AreaRequest& request);

// Below the target: copies of all packages' toolfiles.
constexpr const char* kToolfileFolder = "etc/scram.d";

}  // namespace bld::installer
