#pragma once

// Which macros a spec can use, found without expanding it: its sections expand only when their build starts,
// long after the hash is needed. The answer may hold too many macros, but never too few.

#include <set>

#include "base/hash.hpp"
#include "rpmspec/macro_table.hpp"

namespace bld::rpmspec {

// What a text refers to, in any branch and whether escaped or not.
struct References {
  std::set<std::string, std::less<>> names;
  bool computed = false;    // the name of a macro may come from an expansion
  bool makes_text = false;  // a shell command or an escape, whose result %global would expand again

  void scan(std::string_view text);
};

// The definitions in `table` that the references lead to. `lazy_names` are those that only its fallback knows.
HashInputs reachable_macros(const std::vector<const References*>& references, const MacroTable& table,
                            const Strings& lazy_names);

}  // namespace bld::rpmspec
