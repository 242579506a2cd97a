#pragma once

#include "plan/spec_reader.hpp"

namespace bld::plan {

// A warning for each define that no spec of these drafts names. One that build.yaml gives to all packages may be meant
// for a spec outside the plan, so it counts as read if any spec names it.
Strings unread_defines(const std::vector<Draft*>& drafts, const SpecReader& reader);

}  // namespace bld::plan
