#pragma once

#include "model/recipe.hpp"

namespace bld::engine {

// The places in the spec of each command that wrote files anew and never changed one, as an edit in place does whose
// pattern is gone. `record` is what prelude.sh saw of the files while `script` ran.
Strings idle_edits(std::string_view record, std::string_view script, const std::vector<EditLine>& candidates);

}  // namespace bld::engine
