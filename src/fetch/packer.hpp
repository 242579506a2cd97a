#pragma once

#include "fetch/archive_reader.hpp"

namespace bld::fetch {

// Writes an archive whose entries all have one owner and one time.
class Packer {
 public:
  struct Details {
    std::optional<unsigned> mode;  // by default 755 or 644
    std::string same_as;           // an earlier entry, to which this one is a hard link
    bool keeps_file_mode = false;  // for installed files, whose manifest has their modes
  };

  // The ending of `name` picks the compression.
  Packer(const fs::path& file, const fs::path& name);
  void add(const fs::path& path, const std::string& name, const Details& details);
  void finish();

 private:
  void check(int status) const;

  fs::path name_;
  os::Fd fd_;
  NameLocale locale_;
  std::unique_ptr<archive, int (*)(archive*)> writer_;
};

}  // namespace bld::fetch
