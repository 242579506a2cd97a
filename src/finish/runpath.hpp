#pragma once

#include "model/manifest.hpp"
#include "os/files.hpp"
#include "os/sysroot.hpp"

namespace bld::finish {

struct RunpathContext {
  std::string level;
  fs::path tree;        // where the files are now
  fs::path final_tree;  // where they will be installed
  fs::path root;
  std::string padding;
  fs::path build_folder;                      // as the build saw it
  std::vector<const Manifest*> dependencies;  // the installed part of the run closure, dependencies first
  std::vector<fs::path> system_prefixes;      // the rest of it
  std::vector<fs::path> upstreams;            // other names under which the build saw the root
  EarlierNames earlier_names;
  os::Sysroot system;
  bool loader_chooses = true;  // by the glibc-hwcaps folders
};

// Gives every dynamic ELF file of the tree a RUNPATH under which it finds its libraries with nothing set in the
// environment. Entries below the root become relative to $ORIGIN; entries in the build folder go.
void set_runpaths(const RunpathContext& context);

// Keeps a variant's libraries apart from those of other levels. Each gets the soname NAME.LEVEL, so whatever is linked
// against it asks the loader for this variant and no other. Doing it twice changes nothing.
void bind_to_level(const fs::path& tree, const std::string& level);

}  // namespace bld::finish
