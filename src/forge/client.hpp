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

struct Reply : fetch::Answer {
  bool ok() const { return status / 100 == 2; }
  // Empty if absent.
  std::string header(const std::string& name) const;
  // The query of the Link header's next page, from its "?" on. Empty on the last page.
  std::string next_query() const;
};

// How long a write must wait to keep within GitHub's limits. `ages` are those of the earlier ones, the oldest first.
double seconds_before_write(const std::vector<double>& ages);

// Requests to a forge's API, within its rate limits. The token goes to no URL outside `api`.
class Client {
 public:
  // `paced`: the forge limits writes by the minute and by the hour.
  Client(std::string api, std::string token, fs::path token_file, bool paced, Say say);
  // The latest, since that of a GitHub App lasts an hour.
  const std::string& token();

  // `path` starts with a slash. Waits out limits, and repeats what is safe to repeat. Any other refusal is a value.
  Reply send(const std::string& method, const std::string& path, const std::string& body = {});
  std::string without_token(std::string_view text) const;

 private:
  Reply exchange(const std::string& method, const std::string& url, const std::string& body) const;
  void pace();

  std::string api_;
  Strings tokens_;  // the latest last
  fs::path token_file_;
  bool paced_;
  Say say_;
  std::deque<os::Stopwatch> writes_;    // of the last hour
  std::map<std::string, Reply> known_;  // by URL; asking whether one has changed is free
};

}  // namespace bld::forge
