#include "engine/shared_prep.hpp"

#include "base/text.hpp"

namespace bld::engine {

bool is_independent_of_level(std::string_view prep) {
  static const Strings kHarmless = words(
      "bld_unpack bld_patch bld_sed cd mkdir rm rmdir mv cp ln chmod touch sed patch cat echo : true test [ "
      "if then elif else fi ! autoreconf aclocal autoconf autoheader automake libtoolize");
  static const Strings kBeforeCommand = words("if then elif else !");

  std::string word;
  bool command_expected = true;
  // False if the word that just ended is a command that we do not know.
  const auto end_word = [&] {
    if (word.empty()) return true;
    const bool fine = !command_expected || contains(kHarmless, word);
    command_expected = command_expected && contains(kBeforeCommand, word);
    word.clear();
    return fine;
  };

  bool in_double_quotes = false;
  for (size_t i = 0; i < prep.size(); ++i) {
    const char c = prep[i];
    if (c == '$' || c == '`') return false;
    if (c == '\\') {
      if (++i < prep.size() && prep[i] != '\n') word += prep[i];
    } else if (c == '"') {
      in_double_quotes = !in_double_quotes;
    } else if (in_double_quotes) {  // NOLINT(bugprone-branch-clone): it has to come before the other cases
      word += c;
    } else if (c == '\'') {
      const size_t end = prep.find('\'', i + 1);
      if (end == std::string_view::npos) return false;
      word += prep.substr(i, end - i + 1);
      i = end;
    } else if (c == '#' && word.empty()) {
      i = std::min(prep.find('\n', i), prep.size()) - 1;
    } else if (c == '(' || prep.substr(i, 2) == "<<") {
      return false;
    } else if (has_text(" \t\n;&|", {&c, 1})) {
      if (!end_word()) return false;
      command_expected = command_expected || (c != ' ' && c != '\t');
    } else {
      word += c;
    }
  }
  return end_word();
}

}  // namespace bld::engine
