#pragma once

#include "store/lease.hpp"

// How a finished tree becomes a prefix. Another run's sandbox may have the earlier one mounted, and would see it
// empty if it were deleted. So it waits in .bld/replaced until no lease covers its package.
namespace bld::store {

// Puts `staged` in place of any earlier prefix in a single step. The caller holds a lease and the package's lock.
void swap_in(const Store& store, const fs::path& staged, const fs::path& directory);

// Puts `place` at `prefix`, and what was there, if anything, at `place`.
void exchange(const fs::path& place, const fs::path& prefix);

// Puts back a prefix that a killed swap had moved aside. The caller holds the package's lock.
void recover(const Store& store, const fs::path& directory);
// The same for every prefix that no run is at work on.
void recover_all(const Store& store, const Leases& leases);

// Deletes the earlier prefixes that no run can be using. What it cannot delete is left for the next call.
void clear_replaced(const Store& store);

}  // namespace bld::store
