#pragma once

#include "audit/code_files.hpp"
#include "audit/origins.hpp"

namespace bld::audit {

constexpr std::string_view kMergeHint =
    "compile that file without the flag and give its fast functions __attribute__((target(...))), or keep inline "
    "functions "
    "and templates that others use out of it";

// What a file's instructions amount to: one error for each cause, and one finding for each reason to let some through.
// Without `origins`, no compiler calls are known.
std::vector<Finding> judge_instructions(const CodeFile& file, const Level& level, const Origin& origin,
                                        Origins* origins);

}  // namespace bld::audit
