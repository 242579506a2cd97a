#pragma once

#include "os/files.hpp"

namespace bld::installer {

// A bundle's files, in a folder or at a URL. A static program cannot look up hosts, so curl or wget downloads.
struct BundleSource {
  std::string place;
  Strings download;  // the command's words before FILE URL; empty for a folder

  // The file, in place or downloaded as `scratch`.
  fs::path get(const std::string& name, const fs::path& scratch) const;
  // Its contents, if they have that digest.
  std::string read(const std::string& name, const std::string& digest) const;
};

}  // namespace bld::installer
