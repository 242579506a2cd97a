#pragma once

#include <set>

#include "audit/code_files.hpp"
#include "audit/origins.hpp"

namespace bld::audit {

// The extensions that a compiler may have put anywhere in the file, because every call that compiled it had them on.
Features enabled_throughout(const Level& level, const Origin& origin);

// Whether the level's -march was in effect in the calls that made the file.
std::vector<Finding> check_flags_below(const CodeFile& file, const Level& level, const Origin& origin);
// Whether the machine that builds had a say in them.
std::vector<Finding> check_native(const CodeFile& file, const Level& level, const Origin& origin);
// For a file whose instructions fit: whether they do so only by luck.
std::vector<Finding> check_flags_above(const CodeFile& file, const Level& level, const Origin& origin);
// Says in how many of the calls the level came from the shim. That is a warning if the spec `is_meant` to pass it.
std::vector<Finding> tell_supplied_level(const std::set<const Call*>& calls, bool is_meant);
// A call without optimisation, if most of the file's calls are such.
const Call* unoptimised_call(const Level& level, const Origin& origin);

std::string drop_flag_hint(const std::string& flag);

}  // namespace bld::audit
