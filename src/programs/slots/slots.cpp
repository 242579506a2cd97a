// Preloaded into a ninja that cannot join the jobserver. ninja starts each job as "/bin/sh -c", and this keeps that
// shell waiting until there is a slot for it. As with make, the first job runs in the slot of ninja's own caller.

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <string_view>

namespace {

// share-jobs.sh opens the first. The others are counters that all jobs of one ninja inherit.
constexpr int kJobserver = 200;
constexpr int kOwnSlot = 202;
constexpr int kBorrowedSlots = 203;

void make_counter(int place, unsigned value) {
  const int counter = ::eventfd(value, EFD_NONBLOCK | EFD_SEMAPHORE);
  ::dup2(counter, place);
  ::close(counter);
}

bool count_down(int counter) {
  eventfd_t one = 0;
  return ::eventfd_read(counter, &one) == 0;
}

// The shells that a job starts must not wait for another slot. bash has its own unsetenv(), which does not work yet.
bool leave_environment(char** entry) {
  for (; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with("LD_PRELOAD=") || !text.ends_with("/bld-slots.so")) continue;
    if (const size_t others_end = text.rfind(':'); others_end != std::string_view::npos) {
      (*entry)[others_end] = '\0';
    } else {
      while ((entry[0] = entry[1]) != nullptr) ++entry;
    }
    return true;
  }
  return false;
}

// False if a program in between has closed the descriptors.
bool take_slot() {
  if (::fcntl(kJobserver, F_SETFL, O_NONBLOCK) != 0 || ::fcntl(kOwnSlot, F_GETFD) < 0) return false;
  for (char token = 0; !count_down(kOwnSlot);) {
    if (::read(kJobserver, &token, 1) == 1) return ::eventfd_write(kBorrowedSlots, 1) == 0;
    std::array<pollfd, 2> sources{{{kOwnSlot, POLLIN, 0}, {kJobserver, POLLIN, 0}}};
    ::poll(sources.data(), sources.size(), -1);
  }
  return true;
}

// A borrowed slot goes back first, whichever job took it, so that ninja never holds more slots than it runs jobs.
void give_slot_back() {
  if (!count_down(kBorrowedSlots) || ::write(kJobserver, "+", 1) != 1) ::eventfd_write(kOwnSlot, 1);
}

__attribute__((constructor)) void run_in_a_slot(int argc, char** argv, char** environment) {
  using namespace std::string_view_literals;
  if (argc < 2 || argv[0] != "/bin/sh"sv || argv[1] != "-c"sv) {
    make_counter(kOwnSlot, 1);
    return make_counter(kBorrowedSlots, 0);
  }
  if (!leave_environment(environment) || !take_slot()) return;
  const pid_t job = ::fork();
  if (job == 0) return;
  int status = 0;
  const bool has_run = job > 0 && ::waitpid(job, &status, 0) == job;
  give_slot_back();
  ::_exit(!has_run ? 127 : WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

}  // namespace
