#pragma once

#include "base/text.hpp"
#include "isa/level_table.hpp"

namespace bld {

// Also takes "x86_64_v3" and "v3", in any case. Throws a usage error for an unknown level.
const Level& parse_level(std::string_view text);
// The proper names, sorted from the baseline up, each once.
Strings parse_levels(const Strings& texts);

// Those of them that are the machine's, or else its lowest. Throws a usage error unless each runs the first one's code.
Strings levels_for(const Machine& machine, const Strings& levels);
// The one that a word of the name stands for, as in el9_aarch64_gcc13. Null if none does.
const Machine* machine_named_in(const std::string& arch);
// Whether the loader of that glibc chooses among the libraries of the level's machine, by the glibc-hwcaps folders.
bool loader_chooses(const std::string& level, const std::string& glibc_version);

// Its -march, with what follows that. They are spelt so that this major version of gcc knows them; 0 means any new one.
std::string march_flags(const std::string& level, long gcc = 0);
// Those again, from the end of a variant's flags.
std::string march_flags_in(const std::string& flags, const std::string& level);
// The variable that tells Go the level, and its highest value that fits.
std::pair<std::string, std::string> go_level(const Level& level);

// For glibc.cpu.hwcaps in GLIBC_TUNABLES. Both are empty where glibc has no such switches.
// This one hides the glibc-hwcaps folders above the level, and is one of kFolderMasks.
std::string mask_of_folders_above(const Level& level);
constexpr std::array<std::string_view, 3> kFolderMasks{"-POPCNT", "-MOVBE", "-AVX512CD"};
// These make libm and libmvec choose their code as on the level's oldest CPU.
std::string masks_of_maths_above(const Level& level);

}  // namespace bld
