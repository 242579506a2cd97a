#pragma once

#include "model/reads.hpp"
#include "os/access.hpp"
#include "platform/memo.hpp"

namespace bld::platform {

// The states of the host's files, in the words of Reads. Safe between threads.
class HostFiles {
 public:
  // The memo spares reading a file again whose stamp has not moved.
  explicit HostFiles(Memo& memo) : memo_(memo) {}

  // The path's state now, as exact as `recorded` is.
  std::string state_like(const std::string& path, const std::string& recorded) const;
  // What a traced program found. Without `by_content`, a file is only kPresent.
  std::string state_seen(const os::Access& access, bool by_content) const;
  // Of a regular file.
  std::string digest(const std::string& path) const;

 private:
  std::string digest(const std::string& path, const struct stat& status) const;
  std::string content(const std::string& path) const;

  Memo& memo_;
};

std::string listing_state(const Strings& sorted_names);

}  // namespace bld::platform
