#pragma once

#include "rpmspec/header.hpp"

namespace bld::rpmspec {

// Sees each expanded line of a section, with the line that it came from. `is_command` is false in a here-document.
using LineWatcher = std::function<void(Section section, std::string_view text, const Line& line, bool is_command)>;

// Expands the whole spec. `header` holds what the preamble said, if anything.
Recipe expand_recipe(const SpecText& text, Expander& expander, Header header,
                     const std::vector<DirectiveSetting>& settings, const LineWatcher& watcher = {});

// The macros that expand_recipe() uses for any spec.
const References& implied_references();

const Strings& env_verbs();
// The INITENV lines, unexpanded. Throws for a wrong one; one that lacks its verb is left out, with a warning.
std::vector<std::pair<EnvStep, const Line*>> read_env_steps(const SpecText& text, Strings& warnings);

// True for a Requires or BuildRequires line, which has no effect in a section.
bool is_dependency_tag(std::string_view line);

// Follows a script line by line, to tell the text of a here-document from commands.
class HereDocument {
 public:
  // True if the line is a part of one.
  bool take(std::string_view line);
  bool is_open() const { return !end_.empty(); }

 private:
  std::string end_;
};

}  // namespace bld::rpmspec
