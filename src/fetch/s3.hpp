#pragma once

#include <condition_variable>

#include "fetch/http.hpp"

namespace bld::fetch {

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
