#pragma once

#include "bot/state.hpp"

namespace bld::bot {

// The bot's one comment on a pull request: the results, its memory as hidden JSON, then signatures and refusals.
struct OwnComment {
  forge::Comment comment;  // with id 0 if there is none yet
  Macros results;          // by TestRequest::name
  Memory memory;
  std::vector<Id> doubles;  // of bots that came at the same moment
};

OwnComment find_own_comment(const std::vector<forge::Comment>& comments, const std::string& login);
// Of a test without a result, it says how that stands.
std::string write_own_comment(const Macros& results, const Memory& memory, const State& state);

// Indented, a text is code, whatever it holds.
std::string as_code(const std::string& text);
// A summary as a result: with where the reports are, and cut so that `count` of them fit a comment.
std::string fit_summary(const std::string& summary, const std::string& reports, size_t count = 1);
// The result of a test that gave no verdict. `reason` is any text.
std::string describe_trouble(const std::string& commit, const std::string& reason);

}  // namespace bld::bot
