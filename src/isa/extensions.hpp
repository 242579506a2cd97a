#pragma once

// The extensions of x86-64: those of level_table.hpp, and in further bits of Features those that no level has.

#include <optional>

#include "base/text.hpp"
#include "isa/level_table.hpp"

namespace bld::isa {

// All that code compiled with the level's -march may use.
Features allowed_at(const Level& level);

// For one of Zydis's ISA sets. Nothing is needed by what every x86-64 CPU runs or ignores.
Features needs_of_isa_set(std::string_view name);
// One bit for all those without a bit of their own.
Features rare_extension();
// What "-mNAME" turns on, with all that it implies; 0 if NAME is no extension.
Features enabled_by_flag(std::string_view name);
// What "-mno-NAME" turns off.
Features disabled_by_flag(std::string_view name);
// Nothing for "native" and for a CPU that we do not know.
std::optional<Features> enabled_by_march(std::string_view cpu);
// Of a known CPU with further flags, as in "westmere aes".
Features features_of(std::string_view recipe);

// Those that a compiler uses for plain source code. The others appear only where the source names them.
Features emitted_unasked();
Strings names_of_extensions(Features features);

}  // namespace bld::isa
