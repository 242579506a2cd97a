#pragma once

#include "store/entry.hpp"
#include "store/lease.hpp"

namespace bld::store {

// Returns the entry's archive, where it lies or downloaded as `scratch`.
using GetArchive = std::function<fs::path(const Entry& entry, const fs::path& scratch)>;

// Installs what the root lacks of these entries, with no plan and no spec. They are in the order of a BundleIndex.
// Every archive is checked and unpacked before the first package is installed.
struct Delivery {
  Delivery(const Store& store, const std::vector<Entry>& entries, const GetArchive& get, const fs::path& launcher);

  Lease lease;
  std::vector<Manifest> packages;
  size_t added = 0;  // the variants that were not there yet
};

}  // namespace bld::store
