#pragma once

#include "rpmspec/expander.hpp"

namespace bld::rpmspec {

struct Builtin {
  // Gets its arguments expanded. Null for %define, %global, %dnl and %lua, whose text the expander reads itself.
  std::string (*function)(Expander&, const Strings&) = nullptr;
  size_t needed_arguments = 1;
  bool newer = false;  // it came after rpm 4.18, so a spec may use the name for a macro of its own
};

const Builtin* find_builtin(std::string_view name);
std::string call_builtin(std::string_view name, const Builtin& builtin, Expander& expander, const Strings& arguments);
// Throws if a spec may not define that name.
void check_not_builtin(std::string_view name);

}  // namespace bld::rpmspec
