#pragma once

#include <mutex>

#include "fetch/apt_sources.hpp"
#include "fetch/request.hpp"

namespace bld::fetch {

// "1:1.2.13.dfsg-1" gives "1.2.13.dfsg".
std::string upstream_version(std::string_view version);

// Gets the upstream archives of Debian source packages with the machine's apt, which knows its mirrors, proxies
// and keys. Each repository has a private index under `folder`, updated only when it does not give the archive.
class Apt {
 public:
  Apt(fs::path folder, std::function<void(const std::string&)> say)
      : folder_(std::move(folder)), say_(std::move(say)) {}

  // apt:NAME=VERSION. Safe between threads and processes.
  fs::path fetch(const Request& request);

 private:
  class Search;

  fs::path folder_;
  std::function<void(const std::string&)> say_;
  std::mutex mutex_;
  std::map<std::string, std::string> updated_;  // the repositories updated in this run, with what went wrong
};

}  // namespace bld::fetch
