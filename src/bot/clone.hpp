#pragma once

#include "os/process.hpp"

namespace bld::bot {

// A new repository that can fetch from one URL of the forge, and push to it.
class Clone {
 public:
  // `commit` is any of that repository, and tells its kind of object names.
  Clone(fs::path folder, std::string url, const std::string& commit, const std::string& token);

  os::Result git(const Strings& arguments) const;
  // Throws with git's message.
  std::string must(const Strings& arguments) const;
  void fetch(const Strings& refspecs, int attempts) const;
  const std::string& url() const { return url_; }

 private:
  std::string url_;
  os::Command command_;
};

}  // namespace bld::bot
