#pragma once

#include "programs/shim/cache_entry.hpp"
#include "programs/shim/call.hpp"
#include "programs/shim/moving_words.hpp"

namespace bld::shim {

// Where a call has met each moving word, and so what it takes to show that its output does not follow that word.
// Not finding the word in the output is no proof, since an optimiser stores a string in pieces.
struct WordTrail {
  Definitions kept;      // in the output, or in a binary input, from which anything may be copied
  Definitions in_text;   // in a source or a -D. The preprocessor cannot look into a word, so it may vouch for these.
  Definitions in_paths;  // in the name of an input, of an output or of the working folder
  bool names_a_file = false;
  bool has_packed_output = false;  // a path may lie in it unseen

  void add_input(const Content& content);
  void add_output(const std::string& path, const Content& content);
  // Sorts the words into the entry's three lists.
  void conclude(const Call& call, CacheEntry& entry) const;
};

}  // namespace bld::shim
