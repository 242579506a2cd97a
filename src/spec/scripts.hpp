#pragma once

#include "spec/header.hpp"

namespace bld::spec {

// Expands the whole spec. `header` holds what the preamble said, if anything.
Recipe expand_recipe(const SpecText& text, Expander& expander, Header header,
                     const std::vector<DirectiveSetting>& settings);

// The macros that expand_recipe() uses for any spec.
const References& implied_references();

// The INITENV lines, unexpanded. Throws for a wrong one; one that lacks its verb is left out, with a warning.
std::vector<std::pair<EnvStep, const Line*>> read_env_steps(const SpecText& text, Strings& warnings);

// Follows a script line by line, to tell the text of a here-document from commands.
class HereDocument {
 public:
  // True if the line is a part of one.
  bool take(std::string_view line);

 private:
  std::string end_;
};

}  // namespace bld::spec
