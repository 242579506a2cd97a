#pragma once

#include <functional>

#include "sandbox/sandbox.hpp"

namespace bld::builder {

// Asks the preprocessor what differs between two levels.
struct HeaderProbe {
  sandbox::Box box;
  std::string opening;  // shell code that puts the compiler into PATH
  fs::path folder;      // empty, and writable in the box
  fs::path seen_folder;
  std::string baseline;
  std::string level;
  std::string flags;  // of the variant, which tell how its compiler takes a level
  // Where bld finds a file that the compiler sees at that path.
  std::function<fs::path(const fs::path&)> on_host;
  Strings options;  // -I, -D and the like
  bool cxx = true;
  std::vector<fs::path> trees;  // as seen. A macro counts if it is defined in one of these, and not by the host.

  // The macros that the compiler and the C library define differently. Nothing if there is no preprocessor.
  std::optional<Strings> level_macros() const;
  // The first place at which the headers differ or make a vector type, or an empty text. Nothing if the preprocessor
  // cannot get through them. The lines of the `cleared` headers do not count.
  std::optional<std::string> difference(const Strings& headers, const Strings& cleared = {}) const;
};

// Whether that folder holds the compiler's intrinsics or the C library's details. Their text follows the level, and
// their authors keep the types and the calls the same.
bool is_toolchain_folder(const fs::path& folder);

}  // namespace bld::builder
