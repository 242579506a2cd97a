#pragma once

#include "sandbox/sandbox.hpp"

namespace bld::builder {

// Asks the preprocessor whether headers mean the same at two levels. Eigen's do not: they align and allocate by level.
struct HeaderProbe {
  sandbox::Box box;
  std::string opening;  // shell code that puts the compiler into PATH
  fs::path folder;      // empty, and writable in the box
  fs::path seen_folder;
  Strings options;  // -I, -D and the like
  bool cxx = true;
  std::string flags;            // of the variant, which tell how its compiler takes a level
  std::vector<fs::path> trees;  // as seen. A macro counts if it is defined in one of these, and not by the host.

  // The first place that differs, or an empty text. Nothing if the preprocessor cannot get through the headers.
  std::optional<std::string> difference(const Strings& headers, const std::string& baseline,
                                        const std::string& level) const;
};

}  // namespace bld::builder
