#pragma once

#include <mutex>
#include <unordered_map>

#include "rpmspec/file.hpp"

namespace bld::rpmspec {

// A file or folder of a spec folder.
struct Found {
  fs::path folder;
  std::string name;  // relative to it

  fs::path path() const { return folder / name; }
};

// The spec folders, of which an earlier one wins. Safe between threads.
class Tree {
 public:
  explicit Tree(std::vector<fs::path> folders);

  const std::vector<fs::path>& folders() const { return folders_; }
  // The first of the names that a folder holds.
  std::optional<Found> find(const Strings& names) const;
  std::optional<Found> find_spec(const std::string& package) const;
  // PACKAGE/NAME.ENDING or NAME.ENDING, else the same without the ending. Throws if there is none.
  Found find_for(const std::string& package, const std::string& name, const std::string& ending) const;
  // Reads each file once.
  FilePtr load(const Found& found) const;
  // source_content(), once for each path.
  std::string digest(const fs::path& path) const;
  // Sorted.
  Strings spec_names() const;

 private:
  std::vector<fs::path> folders_;
  // The names at the top of each. Most that are asked for do not exist, and this spares asking the file system.
  std::vector<std::set<std::string, std::less<>>> tops_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<std::string, FilePtr> files_;
  mutable std::unordered_map<std::string, std::string> digests_;
};

// All that a build can tell of a local source: its bytes, names, links and executable bits.
std::string source_content(const fs::path& path);

// Throws unless `text` can be one part of a path, and a word in a script. `what` is "package name" or the like.
void check_path_word(std::string_view what, std::string_view text);
// False for an absolute path, and for one with `..` in it.
bool stays_inside(const fs::path& path);

}  // namespace bld::rpmspec
