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

// How far a number of a package's result may differ. It is within if either bound holds.
struct Tolerance {
  bool given = false;
  double relative = 0;
  double absolute = 0;
};

// An INITENV line. The value is text in which $NAME and ${NAME} expand, and nothing else does.
struct EnvStep {
  std::string verb;  // +PATH, SET, SETV, UNSET, CMD, CMD_SH, CMD_CSH, ALIAS, ALIAS_SH or ALIAS_CSH
  std::string variable;
  std::string value;

  bool operator==(const EnvStep&) const = default;
};

// A source that %setup takes.
struct Unpacking {
  int source = 0;
  std::string folder;  // the top folder that the spec expects it to make; empty with -c or -a
};

// A define that a spec declares with ## OPTION.
struct Option {
  std::string name;
  std::string usual;  // its default
  std::string text;
  std::string value;
};

// What a spec tells its users.
struct About {
  std::string summary;
  std::string url;
  std::string license;
  std::string description;
  std::vector<Option> options;
};

enum class DebugInfo { kKeep, kStrip, kSplit };

// A spec, expanded for one variant when its build starts.
struct Recipe {
  // Bash. Each starts in the build folder, and all but %prep then in `source_folder`. They may call
  //   bld_unpack N                   copies the unpacked SourceN into the current folder
  //   bld_patch FILE [OPTION...]     applies a patch, which may be compressed
  //   bld_sed PLACE GLOB EXPRESSION  fails, naming PLACE, if it changes no file
  //   bld_drop_archives TREE         removes the static libraries in lib
  // A script with nothing to run is empty.
  std::string prep;
  std::string build;
  std::string install;
  std::string clean_up;  // follows %install
  std::string check;
  std::string post;
  std::string source_folder;  // from the last %setup
  std::vector<Unpacking> unpackings;

  About about;
  std::vector<EnvStep> env;
  Strings drop_flags;
  Strings dispatches;
  Strings expect;
  Strings bench;
  Strings results;
  Tolerance tolerance;
  Strings sed_places;    // as `prep` names them
  Strings tested_paths;  // of the host, by %{exists:}
  DebugInfo debug_info = DebugInfo::kKeep;
  bool network = false;
  bool mixes_levels = false;
  bool auto_dependencies = true;  // the profile scripts load those of the dependencies
};

// Where a build finds things, as it sees them.
struct BuildPaths {
  fs::path root;  // the padded alias: %{cmsroot} and %{instroot}
  fs::path tree;  // %i: the prefix below `root`, or a variant's tree in it
  fs::path build;
  fs::path sources;
  fs::path tmp;
  fs::path specs;  // %{cmsdist_directory}; empty for the spec's own folder
};

}  // namespace bld
