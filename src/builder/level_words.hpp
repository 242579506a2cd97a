#pragma once

// Finds the lines of C, C++ and preprocessed Fortran that may mean something else at another level. It reads the text
// and runs no preprocessor, so it finds them under any macros, and may find more than a given compile has.

#include <set>

#include "base/text.hpp"

namespace bld::builder {

struct SourceText {
  std::string_view text;
  bool is_shared = false;  // other packages may read it too
};

struct FollowingLine {
  size_t file;  // an index
  size_t line;
  bool in_record = false;  // it lies in the definition of a struct, union or class

  auto operator<=>(const FollowingLine&) const = default;
};

// The words by which code gets a vector type. A level decides how such a value is aligned and passed.
const Strings& vector_words();

// The first line of each file that holds one of the words or lies in a conditional on one, or else the first such line
// in a record. A macro that is defined with
// them becomes such a word itself. Where a shared file defines it, its use also counts for that definition.
std::vector<FollowingLine> find_following_lines(const std::vector<SourceText>& files, const Strings& words);

// Those of `wanted` that the text holds outside its comments and strings.
Strings names_in(std::string_view text, const std::set<std::string, std::less<>>& wanted);
// Each #define of the text, as the macro's name and the words and signs that follow it.
std::vector<std::pair<std::string, std::string>> definitions_in(std::string_view text);

}  // namespace bld::builder
