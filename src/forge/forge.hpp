#pragma once

#include <deque>
#include <functional>
#include <map>

#include "base/text.hpp"
#include "fetch/http.hpp"
#include "model/json.hpp"
#include "os/files.hpp"
#include "os/stopwatch.hpp"

namespace bld::forge {

using Say = std::function<void(const std::string&)>;

using Reply = fetch::Answer;

struct Access {
  bool gitea = false;
  std::string api;         // without a slash at the end
  std::string repository;  // OWNER/NAME
  std::string token;
  fs::path token_file;  // is read again before each request, if there is one
};

// How long a write must wait to keep within GitHub's limits. `ages` are those of the earlier ones, the oldest first.
double seconds_before_write(const std::vector<double>& ages);

// Requests to a forge's API, within its rate limits. The token goes to no URL outside `api`.
class Client {
 public:
  Client(const Access& access, Say say) : access_(access), tokens_{access.token}, say_(std::move(say)) {}
  // The latest, since that of a GitHub App lasts an hour.
  const std::string& token();

  // `path` starts with a slash. Waits out limits, and repeats what is safe to repeat. Any other refusal is a value.
  Reply send(const std::string& method, const std::string& path, const std::string& body = {});
  std::string without_token(std::string_view text) const;

 private:
  void pace();

  Access access_;
  Strings tokens_;  // the latest last
  Say say_;
  std::deque<os::Stopwatch> writes_;    // of the last hour
  std::map<std::string, Reply> known_;  // by URL; asking whether one has changed is free
};

using Id = std::int64_t;

struct Pull {
  Id number = 0;
  bool open = false;
  std::string head;  // the commit
  std::string head_branch;
  std::string head_repository;  // empty if it is gone
  std::string base;             // the branch
  std::string clone_url;        // of the base
  std::map<std::string, Id> labels;
  std::string title;
  std::string merge_commit;  // empty unless it is merged
  std::string activity;      // changes with each comment and label; empty where the forge does not tell
};

struct Comment {
  Id id = 0;  // a later comment has a higher one
  std::string author;
  std::string body;
  std::string created;
  bool edited = false;
  std::string url;
};

struct Status {
  Id id = 0;
  std::string author;
  std::string state;
  std::string context;
  std::string description;
  std::string url;
};

// The forge's own record of a push. Unlike a commit's dates, it is not for the author to choose.
struct Push {
  Id id = 0;
  std::string commit;
  std::string time;  // empty on Gitea, which numbers pushes and comments in one series

  bool precedes(const Comment& comment) const { return time.empty() ? id < comment.id : time < comment.created; }
};

// One repository on GitHub or Gitea. Lists come whole and oldest first, and logins in lower case. A refusal throws.
class Forge {
 public:
  Forge(const Access& access, const Say& say) : access_(access), say_(say), client_(access, say) {}

  // Whose token it is.
  std::string login();
  std::vector<Id> open_pulls();
  Pull pull(Id number);
  // Of the closed ones that something happened to last.
  std::vector<Pull> lately_merged();
  // The latest one from that branch of this repository, open or not, or 0.
  Id pull_from(const std::string& branch);
  Id open_pull(const std::string& branch, const std::string& base, const std::string& title, const std::string& body);
  // The first line of each commit's message.
  Strings subjects(Id number);
  // Who added it last. Empty if the forge does not tell.
  std::string labeller(Id number, const std::string& label);
  std::vector<Comment> comments(Id number);
  std::vector<Status> statuses(const std::string& commit);
  // The latest ones. Empty where the token may not see them.
  std::vector<Push> pushes(const Pull& pull);
  bool can_write(const std::string& login);

  // Returns its id.
  Id add_status(const std::string& commit, const Status& status);
  // With id 0, a new comment.
  Comment save_comment(Id number, Id id, const std::string& body);
  void delete_comment(Id id) { remove("/issues/comments/" + std::to_string(id)); }
  void add_label(Id number, const std::string& name, const std::string& colour);
  void remove_label(const Pull& pull, const std::string& name);

  const std::string& token() { return client_.token(); }
  std::string without_token(std::string_view text) const { return client_.without_token(text); }

 private:
  // The paths of these three are below the repository's route.
  Json call(const std::string& method, const std::string& path, const std::string& body = {});
  std::map<Id, Json> list(const std::string& path);
  // What is gone already counts as deleted.
  void remove(const std::string& path);
  Json accepted(const Reply& reply, const std::string& request) const;

  Access access_;
  std::string repo_ = "/repos/" + access_.repository;  // the start of its routes
  Say say_;
  Client client_;
};

// What a JSON pointer leads to. Empty, or 0, if that is absent or of another type: a deleted user is null.
std::string text_at(const Json& value, const char* pointer);
Id number_at(const Json& value, const char* pointer);

}  // namespace bld::forge
