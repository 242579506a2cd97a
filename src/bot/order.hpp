#pragma once

#include "forge/forge.hpp"

namespace bld::bot {

using forge::Id;

// A command in a comment.
struct Order {
  enum class Kind { kNone, kTest, kAbort, kApprove, kReject, kHold, kUnhold, kBackport };

  Kind kind = Kind::kNone;
  std::string commit;                            // of "/ok to test", or its start
  std::vector<std::pair<std::string, Id>> with;  // each with its OWNER/NAME, which may be empty
  Strings archs;
  Strings branches;     // of a backport
  std::string problem;  // a request for a test that cannot be read; holds nothing of the comment
};

// Whether the bot would name it to git, and in a comment.
bool is_branch_name(const std::string& text);

// Reads the first line that is not blank, in any case. It may start with "@" and the bot's login.
Order read_order(std::string_view body, const std::string& login);

}  // namespace bld::bot
