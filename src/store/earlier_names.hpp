#pragma once

// A restamped package has the bytes of an earlier build, and so names that build's prefixes. Each of those earlier
// names must go on leading to equal files: to the earlier prefix while that is installed, and then, as a link, to its
// successor.

#include "store/store.hpp"

namespace bld::store {

// Whether that place in a root is such a link. A link to an upstream root is absolute.
bool is_earlier_name(const fs::path& place);

// Makes `name` a link to `successor` in one step. Both are relative to the root. What was there moves to `aside`.
void link_earlier_name(const Store& store, const fs::path& name, const fs::path& successor, const fs::path& aside);

// Before the package is swapped in: links those of its earlier names that lead nowhere. A name that leads to the prefix
// which it replaces goes to another build that has a claim to it.
void link_earlier_names(const Store& store, const Manifest& manifest);

// Those that the package cannot run without: its own, and those of its dependencies and of what it keeps.
EarlierNames needed_names(const Manifest& manifest);

// By level: Artifact::files_state() of what the name leads to. Empty if it leads to no package.
Macros files_behind(const Store& store, const fs::path& name);

}  // namespace bld::store
