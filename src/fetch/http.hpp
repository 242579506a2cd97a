#pragma once

// Transfers over http, https, ftp, ftps and file. Knows nothing of sources.

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>

#include "fetch/archive.hpp"

namespace bld::fetch {

class Throttle;

struct TransferOptions {
  double connect_seconds = 15;
  double silence_seconds = 60;  // with less than 1 kB a second from the server
  int attempts = 3;             // for failures that may pass; one that brought new bytes does not count
  std::uint64_t max_bytes = kMaxDownloadBytes;
  Strings headers;
  std::string guard;  // the URL of a Guard, through which it must go
  // With a throttle the server is S3, and no redirect is followed. With a region, requests are signed.
  struct {
    std::string region;
    std::string key;
    std::string secret;
    std::shared_ptr<Throttle> throttle;
  } s3;
  // Bytes so far, and the total or 0. Called every few seconds; must not throw.
  std::function<void(std::uint64_t, std::uint64_t)> progress;
};

struct Transfer {
  enum class Outcome { kDone, kMissing, kTimedOut, kFailed };

  Outcome outcome = Outcome::kFailed;
  std::string problem;    // for a user; without credentials
  std::string final_url;  // after redirects

  bool ok() const { return outcome == Outcome::kDone; }
};

// Retries and resumes. `file` exists afterwards only on success. Throws Interrupted, and for a local write error.
Transfer download(const std::string& url, const fs::path& file, const TransferOptions& options = {});
// By HTTP's PUT. Retries, and follows no redirect. Throws Interrupted, and if the file cannot be read.
Transfer upload(const std::string& url, const fs::path& file, const TransferOptions& options = {});
struct Answer {
  long status = 0;  // 0: none came, and the body says why
  std::string body;
  std::map<std::string, std::string> headers;  // names in lower case

  bool ok() const { return status / 100 == 2; }
  // Empty if absent.
  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

// One request to an API. It follows no redirect, and sends no credentials but those in `headers`.
Answer exchange(const std::string& method, const std::string& url, const Strings& headers, const std::string& body);

// The file in which the Linux system below that folder keeps the certificates that it trusts.
std::optional<fs::path> certificate_bundle(const fs::path& system);

// Where a link on the page at `base` leads. Empty if either is malformed.
std::string resolve_link(const std::string& base, const std::string& link);

// What an error of S3 means, by the code in its body.
Transfer s3_failure(const Answer& answer, bool reading);

// Throws if this libcurl signs requests in a way that S3 rejects.
void require_s3_signatures();

// Limits the requests to one server that are under way at once. Safe between threads.
class Throttle {
 public:
  // Runs the request once there is room.
  void run(const std::function<void()>& request);
  // Halves the limit, and waits the longer the more often this transfer has been told to.
  void back_off(int times);

 private:
  std::mutex mutex_;
  std::condition_variable room_;
  int running_ = 0;
  int most_ = 16;
};

}  // namespace bld::fetch
