#include "os/lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/utsname.h>

#include "base/error.hpp"
#include "os/interrupt.hpp"
#include "os/stopwatch.hpp"

namespace bld::os {

FileLock::FileLock(const fs::path& path, const std::function<void(const std::string&)>& on_wait, Mode mode) {
  constexpr double kUnremarkableWait = 1;
  const int operation = (mode == Mode::kShared ? LOCK_SH : LOCK_EX) | LOCK_NB;
  make_folders(path.parent_path());
  fd_ = open_file(path, O_RDWR | O_CREAT, 0666);
  const Stopwatch clock;
  for (bool told = false; ::flock(fd_.get(), operation) != 0; pause_for(0.05)) {
    if (errno != EWOULDBLOCK && errno != EINTR) {
      throw Error::system("cannot lock " + path.string())
          .hint("bld needs a file system with locks: mount it with 'flock' or without 'nolock', or use another folder");
    }
    if (told || (!on_wait && clock.seconds() < kUnremarkableWait)) continue;
    // The holder writes its name just after taking the lock.
    const std::string holder(trim(read_file(path)));
    told = !holder.empty();
    if (told && on_wait) on_wait(holder);
    if (told && !on_wait) std::fprintf(stderr, "waiting for %s, which holds %s\n", holder.c_str(), path.c_str());
  }
  utsname host{};
  ::uname(&host);
  if (::ftruncate(fd_.get(), 0) != 0) throw Error::system("cannot write " + path.string());
  write_all(fd_.get(), fmt::format("process {} on {}\n", ::getpid(), static_cast<const char*>(host.nodename)), path);
}

bool is_locked(const fs::path& path) {
  const Fd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd && errno != ENOENT) throw Error::system("cannot open " + path.string());
  return fd && ::flock(fd.get(), LOCK_SH | LOCK_NB) != 0;
}

}  // namespace bld::os
