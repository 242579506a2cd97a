#pragma once

#include <functional>

#include "os/access.hpp"
#include "programs/shim/cache_entry.hpp"
#include "programs/shim/call.hpp"
#include "programs/shim/moving_words.hpp"

namespace bld::shim {

// Replays an earlier call of a compiler, be it a compile, a link or a test of a build system. The command, the
// environment, and every path that the call used then must be as they were: the files that the compiler, the assembler,
// the linker or a plugin read, the programs themselves, and the places where something was looked for in vain.
//
// The moving words may differ, but only those that cannot have reached the output. WordTrail has the rule.
class CompileCache {
 public:
  // Replaces the process with the compiler.
  using Become = std::function<void(const Words&)>;
  struct Outcome {
    int status = 0;  // as from wait()
    bool hit = false;
    std::vector<os::Access> accesses;
  };

  static bool is_for(const Settings& settings, const Call& call);

  // `scratch` are the call's own moving words.
  CompileCache(const Settings& settings, const std::string& folder, const Call& call, const Words& scratch,
               Become become);
  Outcome run(const Words& arguments);

 private:
  std::string make_key(const std::string& folder);
  const Content& content_of(const std::string& path);
  bool is_known_by_stamp(const std::string& path, off_t size) const;
  std::string state_of(os::Access& access);
  std::string preprocess() const;
  bool drops_changed(const Words& definitions, bool of_paths);
  bool replay(const std::string& file, Outcome& outcome);
  void store(const std::vector<os::Access>& accesses, const std::string& out, const std::string& err);

  const Settings& settings_;
  const Call& call_;
  Become become_;
  MovingWords words_;
  std::string folder_;
  std::map<std::string, Content> contents_;
  Content defines_;            // the words of the -D options
  Definitions command_words_;  // those of the working folder, and of the other paths in the command
  std::string key_;
  std::optional<std::string> preprocessed_;
};

}  // namespace bld::shim
