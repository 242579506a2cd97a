#pragma once

#include "model/reads.hpp"
#include "os/access.hpp"
#include "sandbox/sandbox.hpp"
#include "trace/memo.hpp"

namespace bld::trace {

// The states of the host's files, in the words of Reads. Safe between threads.
class HostFiles {
 public:
  // The memo spares reading a file again whose stamp has not moved.
  explicit HostFiles(Memo& memo) : memo_(memo) {}

  // The state now of what a key of Reads names on the host, as exact as `recorded` is.
  std::string state_like(const std::string& key, const std::string& recorded) const;
  // What a traced program found. With `by_symbols`, a shared library is known only by what it offers to a link.
  std::string state_seen(const os::Access& access, bool by_symbols = false) const;
  // Of a regular file.
  std::string digest(const std::string& path) const { return digest(path, os::status_of(path), false); }

 private:
  std::string digest(const std::string& path, const struct stat& status, bool by_symbols) const;
  std::string content(const std::string& path, bool by_symbols = false) const;

  Memo& memo_;
};

std::string listing_state(const Strings& sorted_names);

// Adds what a build has found at a path of the host to its record, unless the path is on the short list of those that
// do not count. docs/dev/rebuilds.md gives the reasons for that list.
void add_host_read(Reads& reads, const os::Access& access, const HostFiles& host);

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
