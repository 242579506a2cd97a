#pragma once

// Finds the lines of C, C++ and preprocessed Fortran that may mean something else at another level. It reads the text
// and runs no preprocessor, so it finds them under any macros, and may find more than a given compile has.

#include <functional>
#include <set>

#include "base/text.hpp"
#include "sandbox/sandbox.hpp"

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
// For a line of the preprocessor's output.
bool makes_vector_type(std::string_view line);

// The first line of each file that holds one of the words or lies in a conditional on one, or else the first such line
// in a record. A macro that is defined with
// them becomes such a word itself. Where a shared file defines it, its use also counts for that definition.
std::vector<FollowingLine> find_following_lines(const std::vector<SourceText>& files, const Strings& words);

// Those of `wanted` that the text holds outside its comments and strings.
Strings names_in(std::string_view text, const std::set<std::string, std::less<>>& wanted);
// Each #define of the text, as the macro's name and the words and signs that follow it.
std::vector<std::pair<std::string, std::string>> definitions_in(std::string_view text);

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
