#include "forge/forge.hpp"

#include <fmt/format.h>

#include <ctime>

#include <curl/curl.h>
#include "base/error.hpp"
#include "os/interrupt.hpp"

namespace bld::forge {
namespace {

// GitHub's later versions have no merge_commit_sha, which a backport needs. Gitea ignores this header.
constexpr const char* kApiVersion = "X-GitHub-Api-Version: 2022-11-28";

constexpr int kMostRequests = 6;
constexpr int kMostFailures = 3;
constexpr double kLongestWait = 3700;  // GitHub's limits are by the hour

constexpr size_t kWritesInABurst = 20;   // and then one a second: together GitHub's 80 a minute
constexpr size_t kWritesInAnHour = 480;  // of GitHub's 500
constexpr double kHour = 3600;
constexpr size_t kRepliesKept = 5000;

// How long a rate limit asks us to wait. 0 if the reply is none: a 403 is also the answer to a lack of rights.
double limit_seconds(const Reply& reply, int earlier_limits) {
  if (reply.status != 403 && reply.status != 429) return 0;
  const auto seconds = [&](const std::string& name) { return std::strtod(reply.header(name).c_str(), nullptr); };
  if (seconds("retry-after") > 0) return seconds("retry-after");
  if (reply.header("x-ratelimit-remaining") == "0") {
    // By the server's clock, since ours may be off.
    const std::time_t theirs = curl_getdate(reply.header("date").c_str(), nullptr);
    return std::max(0.0, seconds("x-ratelimit-reset") - static_cast<double>(theirs > 0 ? theirs : std::time(nullptr))) +
           1;
  }
  return reply.status == 429 || has_text(to_lower(reply.body), "rate limit") ? 60 << earlier_limits : 0;
}

}  // namespace

double seconds_before_write(const std::vector<double>& ages) {
  const auto nth_latest = [&](size_t number) { return number <= ages.size() ? ages[ages.size() - number] : kHour; };
  return std::max({0.0, nth_latest(kWritesInABurst) < 60 ? 1 - nth_latest(1) : 0, kHour - nth_latest(kWritesInAnHour)});
}

std::string Client::without_token(std::string_view text) const {
  std::string clean(text);
  for (const auto& token : tokens_) clean = replace_all(clean, token, "***");
  return clean;
}

const std::string& Client::token() {
  // The file may be empty or gone while it is being replaced.
  const Strings found = words(access_.token_file.empty() ? "" : os::read_or_empty(access_.token_file));
  if (found.size() == 1 && found[0] != tokens_.back()) tokens_.push_back(found[0]);
  return tokens_.back();
}

void Client::pace() {
  while (!writes_.empty() && writes_.front().seconds() > kHour) writes_.pop_front();
  const double wait = seconds_before_write(mapped<double>(writes_, &os::Stopwatch::seconds));
  if (wait > 1) say_(fmt::format("waiting {} for the forge's limit of writes in an hour", format_seconds(wait)));
  os::pause_for(wait);
  writes_.emplace_back();
}

Reply Client::send(const std::string& method, const std::string& path, const std::string& body) {
  std::string url = access_.api + path;
  // Only GitHub limits writes.
  if (!access_.gitea && method != "GET") pace();
  for (int requests = 1, failures = 0, limits = 0;; ++requests) {
    Strings headers{"Authorization: Bearer " + token(), "Accept: application/vnd.github+json, application/json",
                    "Content-Type: application/json", kApiVersion, "Expect:"};
    if (method == "GET" && known_.contains(url)) headers.push_back("If-None-Match: " + known_.at(url).header("etag"));
    Reply reply = fetch::exchange(method, url, headers, body);
    if (reply.status == 304 && known_.contains(url)) return known_.at(url);
    if (method == "GET" && reply.ok() && !reply.header("etag").empty()) {
      if (known_.size() >= kRepliesKept) known_.clear();
      known_[url] = reply;
    }
    if (const double wait = limit_seconds(reply, limits); wait > 0) {
      if (wait > kLongestWait || requests == kMostRequests) {
        throw Error::failure("{} {}: the forge's rate limit does not lift", method, path)
            .hint("try again later, or with a longer --interval");
      }
      say_(fmt::format("waiting {} for the forge's rate limit", format_seconds(wait)));
      os::pause_for(wait);
      ++limits;
      continue;
    }
    if (requests == kMostRequests) return reply;
    if (reply.status / 100 == 3) {
      url = fetch::resolve_link(url, reply.header("location"));
      if (url.starts_with(access_.api + "/")) continue;
      throw Error::failure(
          without_token(fmt::format("{} {} is redirected to '{}', which is outside the API", method, path, url)))
          .hint("if the forge has moved, change --api");
    }
    // A POST that failed may have been carried out. The next look at the pull request finds out.
    if ((reply.status != 0 && reply.status < 500) || method == "POST" || ++failures == kMostFailures) return reply;
    os::pause_for(0.5 * failures * failures);
  }
}

}  // namespace bld::forge
