#pragma once

#include "programs/shim/settings.hpp"

namespace bld::shim {

using shim_format::Mode;

// One command line of a compiler, understood and edited.
struct Call {
  Mode mode = Mode::kLink;
  Words arguments;  // without the dropped ones, and without `added`
  Words added;      // before them
  Words appended;   // after them
  Words dropped;
  Words options;  // those that reach the host compiler or the linker, each joined to its value
  Words sources;
  Words inputs;
  std::string output;

  bool is_configure_test() const { return sources.size() == 1 && base_name(sources[0]).starts_with("conftest."); }
  // Whether that output is the list of the files that it has read, which -MD and its kin write for make or ninja.
  bool is_rule_file(std::string_view path) const;
};

// `arguments` come without the program's name, and with response files opened.
Call read_call(const Words& arguments, const Settings& settings);

// Gives rustc the level unless the call names a CPU, and describes the call with gcc's options.
Call read_rust_call(const Words& arguments, const Settings& settings);

}  // namespace bld::shim
