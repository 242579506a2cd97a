#pragma once

#include <string_view>

namespace bld::rpmspec {

// Orders two [EPOCH:]VERSION[-RELEASE] as rpm does. Negative if `a` is older, positive if newer.
int compare_versions(std::string_view a, std::string_view b);

}  // namespace bld::rpmspec
