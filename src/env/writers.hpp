#pragma once

#include "env/steps.hpp"

namespace bld::env {

// Each statement ends in a semicolon, and none is a comment.
// With `fresh`, no folder is in a search path yet, which saves looking for it.
std::string write_sh(const Steps& steps, bool fresh = false);
std::string write_csh(const Steps& steps);
std::string write_fish(const Steps& steps);

std::string csh_quote(std::string_view text);

// Defines `_bld_prepend VARIABLE FOLDER`. Empty items stay, and an empty MANPATH gets one: there it stands for
// the system's pages.
constexpr std::string_view kShPrepend =
    R"(_bld_prepend() { eval "_bld_rest=:\${$1-}:"; case $_bld_rest in ::) [ "$1" = MANPATH ] || _bld_rest=:;; )"
    R"(*:"$2":*) _bld_rest=${_bld_rest%:"$2":*}:${_bld_rest##*:"$2":};; esac; )"
    R"(export "$1=$2${_bld_rest%:}"; unset _bld_rest; };)";

// Ends a spec's own command with a semicolon, where the shells allow one.
std::string ended_command(const std::string& command);

struct Module {
  std::string name;  // "zlib/1.3-<hash>"
  fs::path folder;   // for MODULEPATH
};

// `system` comes before the dependencies, and `own` after them.
std::string write_tcl(const std::string& title, const Steps& system, const std::vector<Module>& dependencies,
                      const Steps& own);
std::string write_lua(const std::string& title, const Steps& system, const std::vector<Module>& dependencies,
                      const Steps& own);

}  // namespace bld::env
