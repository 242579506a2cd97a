#pragma once

#include "base/text.hpp"
#include "isa/level_table.hpp"

namespace bld {

// Also takes "x86_64_v3" and "v3", in any case. Throws a usage error for an unknown level.
const Level& parse_level(std::string_view text);
// The proper names, sorted from the baseline up, each once.
Strings parse_levels(const Strings& texts);

// Its -march. For an older gcc than 11, which knows no x86-64-vN, the extensions are `spelt_out`.
std::string march_flags(const std::string& level, bool spelt_out = false);
// Those again, from the end of a variant's flags.
std::string march_flags_in(const std::string& flags, const std::string& level);
// The highest value of GOAMD64 that fits it.
std::string go_level(const Level& level);

}  // namespace bld
