#pragma once

#include "sandbox/sandbox.hpp"
#include "trace/host_files.hpp"

namespace bld::trace {

// What commands have printed, each with the content of every file that it used. Safe between threads.
class Recall {
 public:
  explicit Recall(Memo& memo) : memo_(memo), files_(memo) {}

  // Nothing unless all of those files are as they were.
  std::optional<std::string> find(const std::string& command);
  // `outputs` is by command, and `accesses` is what any of them used in that box.
  void store(const std::map<std::string, std::string>& outputs, const std::vector<os::Access>& accesses,
             const sandbox::Box& box);

 private:
  Memo& memo_;
  HostFiles files_;
  std::mutex mutex_;
  std::map<std::string, bool> checked_;  // by the digest of a list of files
};

}  // namespace bld::trace
