#pragma once

#include "builder/lineage.hpp"

namespace bld::reuse {

// The record of an earlier build's variant as one of `package`. Its files stay as they are, so the record gains the
// names that they hold.
Artifact restamped(Artifact earlier, const Plan& plan, const Package& package, const builder::Expectation& expected);

}  // namespace bld::reuse
