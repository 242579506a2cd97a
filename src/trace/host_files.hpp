#pragma once

#include "model/reads.hpp"
#include "os/access.hpp"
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
  std::string digest(const std::string& path) const;

 private:
  std::string digest(const std::string& path, const struct stat& status, bool by_symbols) const;
  std::string content(const std::string& path, bool by_symbols = false) const;

  Memo& memo_;
};

std::string listing_state(const Strings& sorted_names);

}  // namespace bld::trace
