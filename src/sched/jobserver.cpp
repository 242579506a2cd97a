#include "sched/jobserver.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>

#include "base/error.hpp"
#include "os/interrupt.hpp"

namespace bld::sched {
namespace {

os::Fd make_fifo(const fs::path& path) {
  if (::mkfifo(path.c_str(), 0600) != 0) throw Error::system("cannot make the jobserver " + path.string());
  return os::open_file(path, O_RDWR | O_NONBLOCK);
}

}  // namespace

Jobserver::Jobserver(int jobs) : jobs_(jobs), fd_(make_fifo(fifo())) { give(jobs_); }

void Jobserver::give(int count) {
  const std::string tokens(static_cast<size_t>(count), '+');
  // Only a full FIFO refuses, and then slots are not what is missing.
  [[maybe_unused]] const ssize_t written = ::write(fd_.get(), tokens.data(), tokens.size());
}

void Jobserver::wait_until(const std::function<bool()>& done) {
  const std::lock_guard in_turn(waiting_);
  for (;;) {
    os::throw_if_interrupted();
    if (const std::lock_guard lock(counting_); done()) return;
    std::array<pollfd, 2> watched{{{fd_.get(), POLLIN, 0}, {os::interrupt_fd(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), -1);
  }
}

bool Jobserver::take(int& count) {
  char token = 0;
  if (::read(fd_.get(), &token, 1) != 1) return false;
  ++count;
  return true;
}

void Jobserver::acquire() {
  wait_until([&] { return take(holders_); });
}

Jobserver::Limit::Limit(Jobserver& server, int most) : server_(server), most_(most) {
  {
    const std::lock_guard lock(server_.counting_);
    server_.limits_.insert(most_);
  }
  // An interrupt leaves the limit in place, and ends the run.
  server_.wait_until([&] {
    while (server_.withheld_ < server_.to_withhold()) {
      if (!server_.take(server_.withheld_)) return false;
    }
    return true;
  });
}

Jobserver::Limit::~Limit() {
  const std::lock_guard lock(server_.counting_);
  server_.limits_.erase(server_.limits_.find(most_));
  const int freed = std::max(0, server_.withheld_ - server_.to_withhold());
  server_.withheld_ -= freed;
  server_.give(freed);
}

void Jobserver::release() {
  const std::lock_guard lock(counting_);
  if (--holders_ > 0) return give(1);
  // A killed make takes its slots with it. With no build running, the right count is known.
  for (std::array<char, 4096> tokens; ::read(fd_.get(), tokens.data(), tokens.size()) > 0;) {
  }
  give(jobs_ - withheld_);
}

}  // namespace bld::sched
