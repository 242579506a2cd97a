#pragma once

#include <map>
#include <set>

#include "model/settings.hpp"
#include "os/fd.hpp"

namespace bld::plan {

// Tells what a program's result depends on in the spec folders, without its help: the files that were opened while
// it ran, as inotify reports them, and the list of all names, which covers a test for a file that is not there.
// What others open meanwhile counts too, which is safe.
class ReadTracer {
 public:
  explicit ReadTracer(const Settings& settings);

  // Of the names, their kinds, and whether each file is empty or executable.
  const std::string& layout_digest() const { return layout_digest_; }

  void start();
  // Path and digest in turn, of each file opened since start(). Nothing if the trace cannot be relied on.
  std::optional<Strings> finish();
  // Whether the files of such a list still have their digests.
  bool is_current(const Strings& reads);

 private:
  struct Folder {
    fs::path path;
    bool listed;  // false for one that is too large or too busy, such as .git
  };

  void list(const fs::path& folder, const Settings& settings, std::string& layout);
  // False if a file changed, or if events were lost.
  bool drain(std::set<std::string>& opened);

  std::vector<Folder> folders_;
  std::string layout_digest_;
  bool started_ = false;
  os::Fd events_;
  std::map<int, const Folder*> watches_;
  std::map<std::string, std::string> digests_;
};

}  // namespace bld::plan
