#pragma once

#include "bot/state.hpp"

namespace bld::bot {

// The bot's one comment on a pull request: the result, its memory as hidden JSON, then signatures and refusals.
struct OwnComment {
  forge::Comment comment;  // with id 0 if there is none yet
  std::string result;
  Memory memory;
  std::vector<Id> doubles;  // of bots that came at the same moment
};

OwnComment find_own_comment(const std::vector<forge::Comment>& comments, const std::string& login);
// Without a `result`, it says how the tests stand.
std::string write_own_comment(const std::string& result, const Memory& memory, const State& state);

// Indented, a text is code, whatever it holds.
std::string as_code(const std::string& text);
// A summary as a result: with where the reports are, and cut to fit a comment.
std::string fit_summary(const std::string& summary, const std::string& reports);
// The result of a test that gave no verdict. `reason` is any text.
std::string describe_trouble(const std::string& commit, const std::string& reason);

}  // namespace bld::bot
