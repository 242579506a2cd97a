#pragma once

#include <deque>
#include <functional>
#include <map>

#include "base/text.hpp"
#include "fetch/http.hpp"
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

}  // namespace bld::forge
