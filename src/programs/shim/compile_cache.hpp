#pragma once

#include <functional>

#include "os/access.hpp"
#include "programs/shim/cache_entry.hpp"
#include "programs/shim/call.hpp"
#include "programs/shim/moving_words.hpp"

namespace bld::shim {

// Replays an earlier compile, if the command, the environment, and every path that the compiler used then are as they
// were: the files that it, the assembler or a plugin read, the programs themselves, and the places where a header was
// looked for in vain. Nothing is predicted from the text of a source.
//
// Every edit to a spec changes the package's hash, which a -D or a config.h often holds. Such a compile is replayed if
// nothing else differs and the hash is not in the preprocessor's output.
class CompileCache {
 public:
  // Replaces the process with the compiler.
  using Become = std::function<void(const Words&)>;
  struct Outcome {
    int status = 0;  // as from wait()
    bool hit = false;
    std::vector<os::Access> accesses;
  };

  static bool is_for(const Settings& settings, const std::string& folder, const Call& call);

  CompileCache(const Settings& settings, const std::string& folder, const Call& call, Become become);
  Outcome run(const Words& arguments);

 private:
  std::string make_key(const std::string& folder);
  std::string state_of(os::Access& access, std::set<std::string>& seen);
  std::string preprocess() const;
  bool drops_changed(const Words& definitions);
  bool replay(const CacheEntry& entry, Outcome& outcome);
  std::optional<CacheEntry> make_entry(const std::vector<os::Access>& accesses);
  void store(const CacheEntry& entry) const;

  const Settings& settings_;
  const Call& call_;
  Become become_;
  MovingWords words_;
  std::set<std::string> defined_words_;  // those in a -D
  bool reads_clock_ = false;
  std::string key_;
  std::optional<std::string> preprocessed_;
};

}  // namespace bld::shim
