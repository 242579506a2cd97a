#pragma once

#include "model/recipe.hpp"

namespace bld::engine {

// The places in the spec of each `sed -i` or `perl -i` that ran and never changed a file. `record` is what prelude.sh
// wrote while `script` ran.
Strings idle_edits(std::string_view record, std::string_view script, const std::vector<EditLine>& candidates);

}  // namespace bld::engine
