#pragma once

#include "programs/shim/files.hpp"

namespace bld::shim {

// 128 bits in hex. It guards against accidents; whoever can write to the cache needs no collision.
std::string quick_digest(std::string_view bytes);

// One compile, as the cache keeps it. Paths and states have their moving words masked.
struct CacheEntry {
  struct Input {
    std::string path;
    std::string state;  // the letter of the Access::Kind, then what was found
  };
  struct Output {
    std::string path;
    std::string bytes;
    std::string runs;  // "x" for a program
  };

  std::vector<Input> inputs;
  Words kept_words;  // those that the result holds: it is good only while they are the same
  Words seen_words;  // those that the preprocessor met, and may have dropped
  std::string out;
  std::string err;
  std::vector<Output> outputs;
};

// The digest of the rest, and then every text as LENGTH:BYTES.
std::string write_cache_entry(const CacheEntry& entry);
// Nothing if it is damaged.
std::optional<CacheEntry> read_cache_entry(std::string_view bytes);

}  // namespace bld::shim
