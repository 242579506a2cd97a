#pragma once

#include <functional>
#include <set>

namespace bld::results {

using Suspects = std::set<size_t>;

// Those of `count` suspects that change a result, alone or only together. `differs` runs with just these raised. It
// must hold for all of them and not for none. Each cause costs about two runs for each halving of `count`.
Suspects find_causes(size_t count, const std::function<bool(const Suspects&)>& differs);

}  // namespace bld::results
