#pragma once

#include "rpmspec/expander.hpp"
#include "rpmspec/text.hpp"

namespace bld::rpmspec {

// A spec's lines with their macros expanded, and without the branches that are not taken. As in rpm, lines that
// a backslash or an open macro joins are expanded together, and the result is then searched for %if.
class Stream {
 public:
  Stream(const SpecText& text, Expander& expander) : spec_(text), expander_(expander) {}

  // Moves to the next line. False at the end.
  bool next();
  std::string_view text() const { return text_; }
  // The line of the file that it came from.
  const Line& line() const { return *line_; }

 private:
  struct Branch {
    const Line* opened;
    bool active;
    bool settled;  // no later branch of this %if can be taken
    bool in_else = false;
  };

  bool active() const { return branches_.empty() || branches_.back().active; }
  void read_group();
  std::string expand(std::string_view raw);
  // False if the current line is not a conditional.
  bool take_conditional();
  bool holds(std::string_view kind, std::string_view argument);

  const SpecText& spec_;
  Expander& expander_;
  std::vector<Branch> branches_;
  size_t next_ = 0;    // the first line after the group
  size_t source_ = 0;  // the line of the group that the next output is put down to
  std::string group_;
  bool expanded_ = false;
  std::string_view pending_;
  std::string_view text_;
  const Line* line_ = nullptr;
};

}  // namespace bld::rpmspec
