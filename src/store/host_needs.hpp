#pragma once

#include "store/entry.hpp"
#include "store/store.hpp"

namespace bld::store {

// What an installed variant's programs and libraries need from neither it nor its dependencies.
// `packages` holds at least those.
std::vector<HostNeed> host_needs(const Store& store, const Manifest& manifest, const Artifact& artifact,
                                 const std::vector<Manifest>& packages);

// Says that this host lacks the library or one of its symbol versions, or nothing.
std::string host_problem(const HostNeed& need, const Manifest& manifest);

// Throws if this host lacks one of the entry's libraries or symbol versions.
void check_host(const Entry& entry);

}  // namespace bld::store
