#pragma once

#include "model/json.hpp"

namespace bld {

// Brings a manifest of format 1, which releases up to 0.1.0 wrote, to today's format.
void upgrade_format1(Json& manifest);

}  // namespace bld
