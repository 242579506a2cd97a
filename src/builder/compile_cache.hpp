#pragma once

#include "model/plan.hpp"

namespace bld::builder {

// The folders of a package's compile cache, for platform::ShimRequest. Each package has its own, so that no build can
// plant an entry for another.
std::vector<fs::path> compile_caches(const BuildSettings& settings, const Package& package);

// Deletes the longest unused entries until `most_bytes` are left. Looks at most once a day.
void trim_compile_cache(const BuildSettings& settings, std::uint64_t most_bytes = 5'000'000'000);

}  // namespace bld::builder
