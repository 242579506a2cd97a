#include "fetch/http.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <random>

#include "base/error.hpp"
#include "os/interrupt.hpp"

namespace bld::fetch {
namespace {

std::string element_of(const Answer& answer, const std::string& name) {
  const size_t tag = answer.body.find("<" + name + ">");
  if (tag == std::string::npos) return "";
  const std::string rest = answer.body.substr(tag + name.size() + 2, 300);
  return rest.substr(0, rest.find('<'));
}

}  // namespace

Transfer s3_failure(const Answer& answer, bool reading) {
  const std::string code = element_of(answer, "Code");
  std::string text = fmt::format("the server answered HTTP {}{}", answer.status, code.empty() ? "" : " (" + code + ")");
  // Who may not list a bucket is not told that a key is missing.
  if (reading && (answer.status == 404 || code == "AccessDenied")) return {Transfer::Outcome::kMissing, text};
  std::string region = answer.header("x-amz-bucket-region");
  if (region.empty()) region = element_of(answer, "Region");
  const std::string endpoint = element_of(answer, "Endpoint");
  if ((answer.status / 100 == 3 || code == "AuthorizationHeaderMalformed") && !(region + endpoint).empty()) {
    text += region.empty()
                ? ": the bucket is at " + endpoint
                : fmt::format(": the bucket is in the region {0}; set region={0}, and that region's endpoint", region);
  } else if (code == "ExpiredToken" || code == "InvalidToken" || code == "TokenRefreshRequired") {
    text += ": AWS_SESSION_TOKEN has expired or is wrong; get a new one";
  } else if (code == "RequestTimeTooSkewed") {
    text += ": this machine's clock is wrong; set it";
  } else if (code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch") {
    text += ": check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
  }
  return {Transfer::Outcome::kFailed, text};
}

void require_s3_signatures() {
  constexpr unsigned kFirstThatSignsPayloads = 0x075700;
  const curl_version_info_data* library = curl_version_info(CURLVERSION_NOW);
  if (library->version_num >= kFirstThatSignsPayloads) return;
  throw Error::usage("libcurl {} cannot sign requests for S3, which takes 7.87", library->version)
      .hint("use the portable archive of bld; or unset AWS_ACCESS_KEY_ID, to read a public bucket");
}

void Throttle::run(const std::function<void()>& request) {
  std::unique_lock lock(mutex_);
  room_.wait(lock, [&] { return running_ < most_; });
  ++running_;
  lock.unlock();
  const auto leave = [](Throttle* self) {
    const std::lock_guard again(self->mutex_);
    --self->running_;
    self->room_.notify_all();
  };
  const std::unique_ptr<Throttle, decltype(leave)> seat(this, leave);
  request();
}

void Throttle::back_off(int times) {
  {
    const std::lock_guard lock(mutex_);
    most_ = std::max(1, std::min(most_, running_ + 1) / 2);
  }
  // By chance, so that the waiting transfers do not all return at once.
  std::minstd_rand chance(std::random_device{}());
  os::pause_for(std::min(0.05 * (1 << times), 20.0) * std::uniform_real_distribution(0.5, 1.0)(chance));
}

}  // namespace bld::fetch
