#pragma once

#include "store/store.hpp"

// A closed prefix can be entered only by its owner and its group. The root remembers the group of each closed package,
// so that a build with another build.yaml, or on a cluster's node, closes it too.
namespace bld::store {

// Closes all builds of the package to that group, now and later, with their logs. Without a group it opens them again.
void set_readers(const Store& store, const std::string& package, std::optional<unsigned> group);

// Closes a finished tree that is about to become that prefix, if the package has readers or was closed by hand.
void close_if_asked(const Store& store, const fs::path& staged, const fs::path& directory);

// In this root or an upstream one.
bool has_readers(const Store& store, const std::string& package);

}  // namespace bld::store
