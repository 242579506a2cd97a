#pragma once

#include "store/store.hpp"

// An upstream root is a central installation that is only read. Its packages are links in the local root.
namespace bld::store {

// The root that really holds a prefix: the local one, or the one that its link leads into.
fs::path home_root(const Store& store, const fs::path& directory);
bool is_from_upstream(const Store& store, const Manifest& manifest);
// The roots that these packages come from, the local one aside.
std::vector<fs::path> upstream_roots(const Store& store, const std::vector<const Manifest*>& packages);

// The same package in that root, if it has all these levels with the same files.
std::optional<Manifest> find_deployed(const fs::path& root, const fs::path& directory, const Macros& files_states);

// Does nothing if the link is there, or if a local build has taken its place.
void link_upstream(const Store& store, const Manifest& manifest);

}  // namespace bld::store
