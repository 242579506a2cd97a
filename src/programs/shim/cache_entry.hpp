#pragma once

#include "programs/shim/files.hpp"

namespace bld::shim {

// One call of a compiler, as the cache keeps it. Paths, states and `err` have their moving words masked.
//   file = {the bytes of each output} INDEX DIGEST-OF-INDEX LENGTH-OF-INDEX
// The index has every text of the entry as LENGTH:BYTES. It comes last, so a file that was cut short has none.
struct CacheEntry {
  struct Input {
    std::string path;
    std::string state;  // the letter of the Access::Kind, then what was found
  };
  struct Output {
    std::string path;
    std::string runs;  // "x" for a program
    std::string size;
    std::string digest;
  };

  std::vector<Input> inputs;
  Words kept_words;  // the entry is good only while these are the same
  Words text_words;  // these may change if the preprocessor drops them
  Words path_words;  // likewise, and only a name of a file, such as __FILE__, could bring them into the code
  std::string out;
  std::string err;
  std::vector<Output> outputs;
  std::string rule_file;  // where the compiler wrote make's rule for its output; may be empty
  std::string rule;
};

// Stores the entry with the files at `sources`, one for each output. A failure leaves no file.
void write_cache_entry(const std::string& path, CacheEntry entry, const Words& sources);
// Nothing if it is damaged.
std::optional<CacheEntry> read_cache_entry(const os::Fd& file);
// Writes the outputs to `targets`. False, with none of them left, if one is damaged or cannot be written.
bool restore_outputs(const os::Fd& file, const CacheEntry& entry, const Words& targets);

}  // namespace bld::shim
