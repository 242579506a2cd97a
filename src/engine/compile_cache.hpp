#pragma once

#include "model/plan.hpp"

namespace bld::engine {

// The folders of a package's compile cache, for audit::ShimRequest. Each package has its own, so that no build can
// plant an entry for another.
std::vector<fs::path> compile_caches(const BuildSettings& settings, const Package& package);

// Holds <package>/<level>/<digest>: the build folder after the latest slow %prep.
inline fs::path kept_preps(const BuildSettings& settings) { return settings.cache_dir / "prep"; }

// Deletes the longest unused entries until `most_bytes` are left. Looks at most once a day.
void trim_compile_cache(const BuildSettings& settings, std::uint64_t most_bytes = 5'000'000'000);

}  // namespace bld::engine
