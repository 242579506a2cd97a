#pragma once

#include "base/shim_format.hpp"
#include "os/files.hpp"

namespace bld::audit {

// A compiler call as the shim recorded it. Paths are as the build saw them.
struct Call {
  std::string compiler;
  fs::path folder;
  shim_format::Mode mode = shim_format::Mode::kProbe;
  Strings arguments;
  Strings options;  // those that reached the host compiler or the linker, each joined to its value
  Strings sources;
  Strings inputs;
  std::string supplied_march;  // if the build passed none
  Strings archives;            // the static libraries from outside the build that it read
  std::string output;          // empty if the compiler chose the name
  std::string cache;           // see shim_format::Field::kCache

  // For a message: without the options that only name folders, macros and warnings, if it is long.
  std::string command() const;
};

// In the order in which they started. Leaves out torn records, and throws for those of another version.
std::vector<Call> parse_calls(std::string_view log);
std::vector<Call> read_calls(const fs::path& shim_folder);

}  // namespace bld::audit
