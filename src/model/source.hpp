#pragma once

#include "model/settings.hpp"

namespace bld {

// Another archive of the same release.
struct Alternate {
  std::string url;
  std::string sha256;
};

// A SourceN or PatchN line.
struct Source {
  int number = 0;
  std::string url;        // expanded; for a file of the spec tree, its path relative to that tree
  std::string file_name;  // its name in %{_sourcedir}
  std::string sha256;     // empty if none is declared
  std::vector<Alternate> alternates;
  fs::path local;           // a file or folder of the spec tree, or what --source gave; empty if remote
  std::string content;      // of `local`, as it was hashed
  bool overridden = false;  // by --source
  bool optional = false;    // cmdist-generated=1: the download may fail
  Place place;
  std::string release;  // "NAME VERSION" of the package
  std::string tag;      // such as "Source0" or "Patch2"
};

// What a build really got for a remote source.
struct UsedSource {
  std::string declared;  // Source::url
  std::string url;       // the same, or an alternate's; without credentials
  std::string sha256;

  bool operator==(const UsedSource&) const = default;
};

}  // namespace bld
