#pragma once

// The state of a pull request, as a function of what the forge holds, and the comment that shows it. Nothing here reads
// or writes.

#include "forge/forge.hpp"
#include "model/settings.hpp"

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

constexpr const char* kStatusContext = "bld/tests";

// Which comments are about the present commit. A comment names none, so the bot keeps this in its own.
struct Memory {
  std::string head;
  std::string base;     // a digest of the branch's name
  Id earlier_push = 0;  // the latest of another commit: it changes when the head leaves and comes back unseen
  Id before_head = 0;   // the last comment that was written for another head or base
  Id before_base = 0;   // the last that was written for another base
};

// The push that made the commit the head, if the forge has recorded it yet.
std::optional<forge::Push> arrival(const std::vector<forge::Push>& pushes, const std::string& head);
Memory update_memory(const Memory& old, const forge::Pull& pull, const std::vector<forge::Comment>& comments,
                     const std::vector<forge::Push>& pushes);

// Of several tests, the first of these that one has stands for all.
enum class Tests { kWaiting, kStarted, kQueued, kFailed, kError, kPassed };

// The test for one architecture.
struct TestRequest {
  forge::Comment comment;
  Order order;
  std::string arch;  // empty for the bot's own
  std::string name;  // the comment's id, and for each further architecture in it a number
  Tests tests = Tests::kQueued;
  bool aborted = false;

  bool has_result() const { return tests >= Tests::kFailed; }
};

struct State {
  std::map<std::string, TestRequest> requests;  // the latest for each status's context
  bool aborted = false;
  std::string signer;  // of the last signature
  bool approved = false;
  Strings holders;
  Strings refusals;  // of what permitted people wrote, in Markdown

  Tests tests() const;
  // Without a request for the bot's own architecture, kStatusContext stands for all the others.
  forge::Status status(Id number, const std::string& context) const;
  Strings labels() const;
};

struct Rules {
  CiSettings settings;
  std::string login;       // the bot's
  std::string repository;  // its OWNER/NAME, in lower case
  std::function<bool(const std::string&)> can_write;
};

// `statuses` are the bot's own, on the head.
State replay(const forge::Pull& pull, const std::vector<forge::Comment>& comments,
             const std::vector<forge::Status>& statuses, const Memory& memory, const Rules& rules);

// The commit status that stands for a state. Two pull requests may share a commit, so it names its own.
forge::Status status_of(Id number, Id request, Tests tests, const std::string& context = kStatusContext);
bool is_status_of(Id number, const forge::Status& status);

// Every label that the bot keeps, with its colour.
const std::map<std::string, std::string>& label_colours();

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
