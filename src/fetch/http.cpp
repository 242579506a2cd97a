#include "fetch/http.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <array>

#include <curl/curl.h>
#include "base/error.hpp"
#include "fetch/url.hpp"
#include "os/interrupt.hpp"
#include "os/stopwatch.hpp"

namespace bld::fetch {
namespace {

using Outcome = Transfer::Outcome;

int stop_if_interrupted(void* /*data*/, curl_off_t /*total*/, curl_off_t /*received*/, curl_off_t /*to_send*/,
                        curl_off_t /*sent*/) {
  return os::interrupt_signal();
}

size_t keep_text(char* bytes, size_t /*one*/, size_t count, void* text) {
  constexpr size_t kLargestAnswer = size_t{64} << 20U;
  return static_cast<std::string*>(text)->append(bytes, count).size() > kLargestAnswer ? 0 : count;
}

// One request. Unless its maker sets other callbacks, it keeps the answer in memory. libcurl reads the proxy variables
// itself, and holds pointers into this object.
struct Call {
  Call(const std::string& url, const TransferOptions& options);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { curl_easy_cleanup(curl); }

  void perform(const Strings& headers);
  std::string problem() const { return without_credentials(detail[0] != 0 ? detail.data() : curl_easy_strerror(code)); }

  CURL* curl = nullptr;
  CURLcode code = CURLE_OK;
  Answer answer;
  std::string head;
  std::array<char, CURL_ERROR_SIZE> detail{};
};

Call::Call(const std::string& url, const TransferOptions& options) {
  // Before libcurl 7.84, its first use is not safe between threads.
  [[maybe_unused]] static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  curl = curl_easy_init();
  if (curl == nullptr) throw Error::failure("cannot start libcurl");
  curl_easy_setopt(curl, CURLOPT_URL, replace_all(url, " ", "%20").c_str());
#if LIBCURL_VERSION_NUM >= 0x075700
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https,ftp,ftps,file");
  curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS_STR, "http,https,ftp,ftps");
  // Otherwise a timeout still waits for a name server that does not answer.
  curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
#else
  constexpr long kRemote = CURLPROTO_HTTP | CURLPROTO_HTTPS | CURLPROTO_FTP | CURLPROTO_FTPS;
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS, kRemote | CURLPROTO_FILE);
  curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS, kRemote);
#endif
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 20L);
  // Some servers redirect until their cookie comes back. The empty name keeps cookies in this handle, and reads no
  // file.
  curl_easy_setopt(curl, CURLOPT_COOKIEFILE, "");
  // The body of S3's error tells its cause.
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, options.s3.throttle ? 0L : 1L);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_NETRC, static_cast<long>(CURL_NETRC_OPTIONAL));
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "bld");
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(options.connect_seconds * 1000));
#ifdef BLD_PORTABLE
  // This libcurl knows only the place where it was built.
  if (const auto file = certificate_bundle("/")) curl_easy_setopt(curl, CURLOPT_CAINFO, file->c_str());
#endif
  for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    if (const auto file = os::get_env(variable); !file.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, file.c_str());
  }
  if (!options.guard.empty()) {
    curl_easy_setopt(curl, CURLOPT_PROXY, options.guard.c_str());
    curl_easy_setopt(curl, CURLOPT_NOPROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTPPROXYTUNNEL, 1L);
  }
  if (!options.s3.region.empty()) {
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, ("aws:amz:" + options.s3.region + ":s3").c_str());
    curl_easy_setopt(curl, CURLOPT_USERNAME, options.s3.key.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, options.s3.secret.c_str());
    curl_easy_setopt(curl, CURLOPT_NETRC, static_cast<long>(CURL_NETRC_IGNORED));
  }
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, keep_text);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &head);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_text);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer.body);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, stop_if_interrupted);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

void Call::perform(const Strings& headers) {
  curl_slist* list = nullptr;
  for (const auto& header : headers) list = curl_slist_append(list, header.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, list);
  code = curl_easy_perform(curl);
  curl_slist_free_all(list);
  os::throw_if_interrupted();
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer.status);
  for (const auto& line : lines(head)) {
    // The headers of a redirect or of a proxy are not the answer's.
    if (line.starts_with("HTTP/")) answer.headers.clear();
    answer.headers[to_lower(line.substr(0, line.find(':')))] = trim(line.substr(line.find(':') + 1));
  }
}

bool is_passing_trouble(CURLcode code, long status) {
  if (code == CURLE_HTTP_RETURNED_ERROR) return contains(std::array<long, 6>{408, 429, 500, 502, 503, 504}, status);
  return contains(std::array{CURLE_PARTIAL_FILE, CURLE_RECV_ERROR, CURLE_SEND_ERROR, CURLE_GOT_NOTHING, CURLE_HTTP2,
                             CURLE_HTTP2_STREAM, CURLE_SSL_CONNECT_ERROR},
                  code);
}

constexpr int kMostSlowDowns = 12;

void throttled(const TransferOptions& options, const std::function<void()>& request) {
  options.s3.throttle ? options.s3.throttle->run(request) : request();
}

// Waits, if S3 has asked for that. Returns whether to ask again.
bool has_slowed_down(const TransferOptions& options, const Answer& answer, int& times) {
  if (!options.s3.throttle || (answer.status != 503 && answer.status != 429) || ++times > kMostSlowDowns) return false;
  options.s3.throttle->back_off(times);
  return true;
}

std::string too_large_problem(const TransferOptions& options) {
  return "it is larger than the limit of " + format_limit(options.max_bytes);
}

constexpr long kLeastBytesPerSecond = 1000;

// One file, over as many requests as it takes.
class Download {
 public:
  Download(const std::string& url, const fs::path& file, const TransferOptions& options)
      : url_(url), file_(file), options_(options), fd_(os::open_file(file, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND)) {}

  Transfer run() {
    constexpr int kMaxRequests = 100;
    std::uint64_t furthest = 0;
    for (int failures = 0, slow_downs = 0, requests = 1;; ++requests) {
      const bool resuming = size_ > 0;
      Call call(url_, options_);
      Transfer result = request(call);
      const long status = call.answer.status;
      if (has_slowed_down(options_, call.answer, slow_downs)) continue;
      if (resuming && (call.code == CURLE_RANGE_ERROR || call.code == CURLE_FTP_COULDNT_USE_REST || status == 416)) {
        if (::ftruncate(fd_.get(), 0) != 0) throw Error::system("cannot write " + file_.string());
        size_ = 0;
        continue;
      }
      const bool may_pass =
          result.outcome == Outcome::kTimedOut ? size_ > start_ && !drips() : is_passing_trouble(call.code, status);
      if (result.ok() || !may_pass) return result;
      if (size_ <= furthest) ++failures;
      furthest = std::max(furthest, size_);
      if (failures >= options_.attempts || requests >= kMaxRequests) return result;
      curl_off_t asked = 0;
      curl_easy_getinfo(call.curl, CURLINFO_RETRY_AFTER, &asked);
      os::pause_for(
          std::max(0.3 * failures * failures, std::min(static_cast<double>(asked), options_.silence_seconds)));
    }
  }

 private:
  Transfer request(Call& call) {
    CURL* curl = call.curl;
    // With If-Range, a file that changed meanwhile comes whole, and two versions are never spliced.
    Strings headers = options_.headers;
    if (size_ > 0 && !version_.empty()) headers.push_back("If-Range: " + version_);
    // S3's session token would go along with a redirect, and its errors have a body of their own size.
    if (!options_.s3.throttle) {
      curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
      curl_easy_setopt(curl, CURLOPT_MAXFILESIZE_LARGE, static_cast<curl_off_t>(options_.max_bytes));
    }
    curl_easy_setopt(curl, CURLOPT_RESUME_FROM_LARGE, static_cast<curl_off_t>(size_));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, this);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, this);
    start_ = mark_ = size_;
    call_ = &call;
    throttled(options_, [&] {
      silence_ = {};
      call.perform(headers);
    });
    if (write_error_) std::rethrow_exception(write_error_);

    Answer& answer = call.answer;
    if (start_ == 0) version_ = answer.header(answer.header("etag").starts_with('"') ? "etag" : "last-modified");
    // A proxy's refusal comes before any answer of the server.
    if (long refusal = 0; curl_easy_getinfo(curl, CURLINFO_HTTP_CONNECTCODE, &refusal) == CURLE_OK && refusal >= 400)
      answer.status = refusal;
    if (options_.s3.throttle && answer.status >= 300) {
      call.code = CURLE_HTTP_RETURNED_ERROR;
      return s3_failure(answer, true);
    }
    char* final_url = nullptr;
    curl_easy_getinfo(curl, CURLINFO_EFFECTIVE_URL, &final_url);
    return {outcome(call.code, answer.status), problem(call.code, answer.status),
            final_url != nullptr ? final_url : url_};
  }

  static Outcome outcome(CURLcode code, long status) {
    if (code == CURLE_OK) return Outcome::kDone;
    if (code == CURLE_OPERATION_TIMEDOUT || code == CURLE_ABORTED_BY_CALLBACK) return Outcome::kTimedOut;
    const bool has_no_file = code == CURLE_REMOTE_FILE_NOT_FOUND || code == CURLE_FILE_COULDNT_READ_FILE;
    return has_no_file || status == 404 || status == 410 ? Outcome::kMissing : Outcome::kFailed;
  }

  std::string problem(CURLcode code, long status) const {
    if (code == CURLE_OK) return "";
    if (code == CURLE_FILESIZE_EXCEEDED || size_ > options_.max_bytes) return too_large_problem(options_);
    if (code == CURLE_HTTP_RETURNED_ERROR) return fmt::format("the server answered HTTP {}", status);
    if (code == CURLE_ABORTED_BY_CALLBACK && drips())
      return fmt::format("the server sent less than 1 kB a second for {} s", options_.silence_seconds);
    if (code == CURLE_ABORTED_BY_CALLBACK) return fmt::format("no answer for {} s", options_.silence_seconds);
    if (code == CURLE_PARTIAL_FILE) return "it was cut short after " + format_bytes(size_);
    if (code == CURLE_UNSUPPORTED_PROTOCOL && status / 100 == 3) return "it redirects to a scheme that is refused";
    return call_->problem();
  }

  bool drips() const { return size_ > mark_ && last_byte_.seconds() < options_.silence_seconds / 2; }

  static size_t on_body(char* bytes, size_t /*one*/, size_t count, void* data) {
    auto& self = *static_cast<Download*>(data);
    long status = 0;
    curl_easy_getinfo(self.call_->curl, CURLINFO_RESPONSE_CODE, &status);
    if (self.options_.s3.throttle && status >= 300) return keep_text(bytes, 1, count, &self.call_->answer.body);
    self.last_byte_ = {};
    self.size_ += count;
    if (static_cast<double>(self.size_ - self.mark_) >= kLeastBytesPerSecond * self.options_.silence_seconds) {
      self.silence_ = {};
      self.mark_ = self.size_;
    }
    if (self.size_ > self.options_.max_bytes) return 0;
    try {
      os::write_all(self.fd_.get(), {bytes, count}, self.file_);
    } catch (const Error&) {
      self.write_error_ = std::current_exception();
      return 0;
    }
    return count;
  }

  static int on_tick(void* data, curl_off_t total, curl_off_t /*received*/, curl_off_t /*to_send*/,
                     curl_off_t /*sent*/) {
    auto& self = *static_cast<Download*>(data);
    if (self.options_.progress && self.size_ > 0 && self.last_report_.seconds() > 5) {
      self.last_report_ = {};
      self.options_.progress(self.size_, total > 0 ? self.start_ + static_cast<std::uint64_t>(total) : 0);
    }
    return os::interrupt_signal() != 0 || self.silence_.seconds() > self.options_.silence_seconds ? 1 : 0;
  }

  const std::string& url_;
  const fs::path& file_;
  const TransferOptions& options_;
  os::Fd fd_;
  std::uint64_t size_ = 0;
  std::uint64_t start_ = 0;  // size_ when this request began
  std::string version_;      // ETag or Last-Modified of what we have
  Call* call_ = nullptr;     // the request under way
  os::Stopwatch silence_;    // since size_ was mark_
  std::uint64_t mark_ = 0;
  os::Stopwatch last_byte_;
  os::Stopwatch last_report_;
  std::exception_ptr write_error_;
};

}  // namespace

std::optional<fs::path> certificate_bundle(const fs::path& system) {
  // The places of Debian, Red Hat and Fedora, SUSE, and Alpine.
  for (const char* file :
       {"etc/ssl/certs/ca-certificates.crt", "etc/pki/tls/certs/ca-bundle.crt",
        "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "etc/ssl/ca-bundle.pem", "etc/ssl/cert.pem"}) {
    if (::access((system / file).c_str(), R_OK) == 0) return system / file;
  }
  return std::nullopt;
}

Transfer download(const std::string& url, const fs::path& file, const TransferOptions& options) {
  const Url parts(url);
  std::error_code ignored;
  // libcurl reads a folder as an empty file, waits for ever on a pipe, and does not look at a local file's size.
  if (const fs::path local = percent_decode(parts.address); parts.scheme == "file" && fs::exists(local, ignored)) {
    if (!fs::is_regular_file(local)) return {Outcome::kFailed, "it is not a regular file", url};
    if (fs::file_size(local) > options.max_bytes) return {Outcome::kFailed, too_large_problem(options), url};
  }
  try {
    Transfer result = Download(url, file, options).run();
    if (!result.ok()) fs::remove(file);
    return result;
  } catch (...) {
    fs::remove(file, ignored);
    throw;
  }
}

Transfer upload(const std::string& url, const fs::path& file, const TransferOptions& options) {
  for (int attempt = 1, slow_downs = 0;; ++attempt) {
    const std::unique_ptr<FILE, int (*)(FILE*)> input(std::fopen(file.c_str(), "rbe"), std::fclose);
    if (!input) throw Error::system("cannot open " + file.string());
    Call call(url, options);
    CURL* curl = call.curl;
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READDATA, input.get());
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(fs::file_size(file)));
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, kLeastBytesPerSecond);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, static_cast<long>(options.silence_seconds));
    throttled(options, [&] { call.perform(options.headers); });
    const Answer& answer = call.answer;
    if (call.code == CURLE_OK && answer.ok()) return {Outcome::kDone, "", url};
    if (has_slowed_down(options, answer, slow_downs)) continue;
    const bool refused = answer.status >= 300;
    if (attempt >= options.attempts ||
        !is_passing_trouble(refused ? CURLE_HTTP_RETURNED_ERROR : call.code, answer.status)) {
      if (options.s3.throttle && refused) return s3_failure(answer, false);
      return {Outcome::kFailed, refused ? fmt::format("the server answered HTTP {}", answer.status) : call.problem(),
              url};
    }
    os::pause_for(0.3 * attempt * attempt);
  }
}

Answer exchange(const std::string& method, const std::string& url, const Strings& headers, const std::string& body) {
  Call call(url, {});
  CURL* curl = call.curl;
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method.c_str());
  if (!body.empty()) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.c_str());
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 0L);
  curl_easy_setopt(curl, CURLOPT_NETRC, static_cast<long>(CURL_NETRC_IGNORED));
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, 120L);
  call.perform(headers);
  return call.code == CURLE_OK ? call.answer : Answer{0, call.problem()};
}

std::string resolve_link(const std::string& base, const std::string& link) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  char* text = nullptr;
  if (curl_url_set(url.get(), CURLUPART_URL, base.c_str(), 0) != CURLUE_OK ||
      curl_url_set(url.get(), CURLUPART_URL, link.c_str(), 0) != CURLUE_OK ||
      curl_url_get(url.get(), CURLUPART_URL, &text, 0) != CURLUE_OK) {
    return "";
  }
  return std::unique_ptr<char, void (*)(void*)>(text, curl_free).get();
}

}  // namespace bld::fetch
