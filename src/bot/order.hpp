#pragma once

#include "forge/forge.hpp"

namespace bld::bot {

using forge::Id;

// A command in a comment.
struct Order {
  enum class Kind { kNone, kTest, kAbort, kApprove, kReject, kHold, kUnhold };

  Kind kind = Kind::kNone;
  std::string commit;  // of "/ok to test", or its start
  std::vector<Id> with;
  std::string arch;
  std::string problem;  // a request for a test that cannot be read; holds nothing of the comment
};

// Reads the first line that is not blank, in any case. It may start with "@" and the bot's login.
Order read_order(std::string_view body, const std::string& login);

}  // namespace bld::bot
