#pragma once

#include <set>

#include "sandbox/sandbox.hpp"

namespace bld::platform {

// Finds what the programs and libraries of one prefix need from outside it, so that a sandbox can show that too. A
// compiler of Spack's has its gmp and its linker in other prefixes, and gcc-toolset's ld is a link that leaves the
// prefix and comes back. Only programs, libraries and the links to them are taken, never the folders around them.
class Companions {
 public:
  // A toolchain may also take libraries from the user's LD_LIBRARY_PATH, which is where `module load` puts them.
  Companions(fs::path prefix, bool is_toolchain);

  // Adds the programs that gcc starts, given what `gcc -print-search-dirs; gcc -v` printed.
  void add_programs_of_gcc(const std::string& printed);
  void show_in(sandbox::Box& box) const;

 private:
  // `inherited` is the DT_RPATH of the files that load this one.
  void add(const fs::path& name, bool of_toolchain, const Strings& inherited = {});
  void add_library(const std::string& soname, const Strings& runpath, bool of_toolchain, const Strings& inherited);
  fs::path follow_links(fs::path path);
  bool is_shown(const fs::path& path) const;

  fs::path prefix_;
  std::set<std::pair<fs::path, bool>> visited_;
  std::map<fs::path, sandbox::Mount> mounts_;
  Strings library_path_;
};

}  // namespace bld::platform
