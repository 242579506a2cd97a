#include "sched/jobserver.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>

#include "base/error.hpp"
#include "os/interrupt.hpp"

namespace bld::sched {

Jobserver::Jobserver(int jobs) : jobs_(jobs) {
  if (::mkfifo(fifo().c_str(), 0600) != 0) throw Error::system("cannot make the jobserver " + fifo().string());
  fd_ = os::open_file(fifo(), O_RDWR | O_NONBLOCK);
  give(jobs_);
}

void Jobserver::give(int count) {
  const std::string tokens(static_cast<size_t>(count), '+');
  // Only a full FIFO refuses, and then slots are not what is missing.
  [[maybe_unused]] const ssize_t written = ::write(fd_.get(), tokens.data(), tokens.size());
}

void Jobserver::acquire() {
  const std::lock_guard in_turn(waiting_);
  for (;;) {
    os::throw_if_interrupted();
    {
      const std::lock_guard lock(counting_);
      char token = 0;
      if (::read(fd_.get(), &token, 1) == 1) {
        ++holders_;
        return;
      }
    }
    std::array<pollfd, 2> watched{{{fd_.get(), POLLIN, 0}, {os::interrupt_fd(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), -1);
  }
}

void Jobserver::release() {
  const std::lock_guard lock(counting_);
  if (--holders_ > 0) return give(1);
  // A killed make takes its slots with it. With no build running, the right count is known.
  std::array<char, 4096> tokens;
  while (::read(fd_.get(), tokens.data(), tokens.size()) > 0) {
  }
  give(jobs_);
}

}  // namespace bld::sched
