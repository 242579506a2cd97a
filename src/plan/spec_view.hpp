#pragma once

#include <map>

#include "model/plan.hpp"
#include "model/reads.hpp"
#include "os/files.hpp"

namespace bld::plan {

// What %{cmsdist_directory} shows: folders laid over one another, of which an earlier one wins. A link to a file
// outside is that file. `.git`, bld's own folders and secret keys, and links to folders outside are left out.
class SpecView {
 public:
  explicit SpecView(const std::vector<fs::path>& folders, const std::vector<fs::path>& left_out = {});
  // The spec's own folder, then the others.
  static SpecView of(const Settings& settings, const Package& package);

  // As exact as `recorded` is. The view itself is ".".
  std::string state_like(const std::string& path, const std::string& recorded) const;
  // The exact state of everything.
  Reads states() const;
  void copy_to(const fs::path& folder) const;

 private:
  struct Entry {
    fs::file_type type;
    fs::path source;  // for a link, its text
    Strings names;    // in a folder, sorted
  };
  void add(const fs::path& top, const fs::path& relative, const std::vector<fs::path>& left_out);

  std::map<std::string, Entry> entries_;
};

}  // namespace bld::plan
