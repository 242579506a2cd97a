#include "trace/shell.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>

#include <array>
#include <random>

#include "os/interrupt.hpp"
#include "os/stopwatch.hpp"

namespace bld::trace {
namespace {

constexpr size_t kOutputLimit = size_t{16} << 20U;
constexpr size_t kStatusDigits = 3;

// False at the end of the pipe.
bool read_some(const os::Fd& fd, std::string& into) {
  std::array<char, 65536> buffer;
  const ssize_t count = ::read(fd.get(), buffer.data(), buffer.size());
  if (count > 0) into.append(buffer.data(), static_cast<size_t>(count));
  return count != 0;
}

}  // namespace

void Shell::start() {
  marker_ = fmt::format("<end-{:x}>", std::random_device()());
  const std::string loop = fmt::format(
      R"(while IFS= read -r -d '' _bld; do (eval "$_bld") </dev/null; printf '{}%03d' "$?"; done)", marker_);
  os::Pipe in = os::make_pipe();
  os::Pipe out = os::make_pipe();
  os::Pipe err = os::make_pipe();
  const Strings argv{"/bin/bash", "--norc", "-c", loop, "sh"};
  os::Command command = watch_ ? watch_->wrap(box_, argv) : sandbox::wrap(box_, argv);
  command.fds.insert({{0, in.read.get()}, {1, out.write.get()}, {2, err.write.get()}});
  if (box_.enabled && !os::find_program("bwrap")) sandbox::require_available();
  process_ = std::make_unique<os::Process>(command);
  commands_ = std::move(in.write);
  // Holding the other end too means that a write to a dead shell raises no SIGPIPE.
  commands_reader_ = std::move(in.read);
  out_ = std::move(out.read);
  err_ = std::move(err.read);
  for (const os::Fd* fd : {&commands_, &out_, &err_}) ::fcntl(fd->get(), F_SETFL, O_NONBLOCK);
}

os::Result Shell::run(const std::string& command, double timeout_seconds) {
  if (!process_) start();
  std::string unsent = command.substr(0, command.find('\0')) + '\0';
  const os::Stopwatch clock;
  os::Result result;
  const size_t trailer = marker_.size() + kStatusDigits;
  while (result.out.size() < trailer || result.out.compare(result.out.size() - trailer, marker_.size(), marker_) != 0) {
    std::array<pollfd, 4> watched{{{out_.get(), POLLIN, 0},
                                   {err_.get(), POLLIN, 0},
                                   {unsent.empty() ? -1 : commands_.get(), POLLOUT, 0},
                                   {os::interrupt_fd(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), 100);
    os::throw_if_interrupted();
    if (!unsent.empty()) {
      unsent.erase(0,
                   static_cast<size_t>(std::max<ssize_t>(0, ::write(commands_.get(), unsent.data(), unsent.size()))));
    }
    const bool alive = read_some(out_, result.out);
    read_some(err_, result.err);
    result.timed_out = clock.seconds() > timeout_seconds || result.out.size() + result.err.size() > kOutputLimit;
    if (alive && !result.timed_out) continue;
    process_.reset();
    if (!alive && box_.enabled) sandbox::require_available();
    result.status = 255;
    return result;
  }
  result.status = std::stoi(result.out.substr(result.out.size() - kStatusDigits));
  result.out.resize(result.out.size() - trailer);
  return result;
}

}  // namespace bld::trace
