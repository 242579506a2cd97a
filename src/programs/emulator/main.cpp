// Runs a whole process tree on an emulated CPU. An exec leaves qemu, so the kernel must start qemu for every program: a
// user namespace gets a binfmt_misc of its own, which affects nothing outside it. That needs Linux 6.7.
//
// It lies in a folder with `qemu`, `cpu` (the model), `trap.so` and an empty `binfmt`. It and qemu are copies whose
// 16th byte is not 0, so that they do not match their own entry.
//   FOLDER/emulator --enter PROGRAM [ARG...]   sets that up, and runs the program
//   FOLDER/emulator PATH ARGV0 [ARG...]        is how the kernel then starts each program

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

constexpr int kCannotRun = 127;

void require(bool done, const std::string& what) {
  if (done) return;
  std::perror(("cannot " + what).c_str());
  std::_Exit(kCannotRun);
}

void put(const std::string& path, const std::string& text) {
  const int fd = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
  require(::write(fd, text.data(), text.size()) == std::ssize(text), "write " + path);
  ::close(fd);
}

void enter_namespace(int flags, uid_t user, gid_t group) {
  const std::string users = std::to_string(user) + " " + std::to_string(::geteuid()) + " 1";
  const std::string groups = std::to_string(group) + " " + std::to_string(::getegid()) + " 1";
  require(::unshare(CLONE_NEWUSER | flags) == 0, "make a user namespace");
  put("/proc/self/setgroups", "deny");
  put("/proc/self/uid_map", users);
  put("/proc/self/gid_map", groups);
}

void enter(const std::string& folder) {
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  // Only the namespace's root may add an entry. The program runs in a further one, as the user again.
  enter_namespace(CLONE_NEWNS, 0, 0);
  require(::mount("binfmt_misc", (folder + "/binfmt").c_str(), "binfmt_misc", 0, nullptr) == 0,
          "mount a binfmt_misc of its own, which needs Linux 6.7");
  const int self = ::open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  put(folder + "/binfmt/register",
      R"(:bld:M::\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x3e\x00)"
      R"(:\xff\xff\xff\xff\xff\xff\xff\x00\x00\x00\x00\x00\x00\x00\x00\xff\xfe\xff\xff\xff:/proc/self/fd/)" +
          std::to_string(self) + ":PF");
  enter_namespace(0, user, group);
}

// All is on the command line, since a script may clear the environment.
std::vector<std::string> qemu_command(const std::string& folder, char** words) {
  std::array<char, 128> cpu{};
  require(::read(::open((folder + "/cpu").c_str(), O_RDONLY | O_CLOEXEC), cpu.data(), cpu.size() - 1) > 0,
          "read the CPU's name");
  std::vector<std::string> command{
      folder + "/qemu", "-cpu", cpu.data(), "-0", words[1], "-E", "BLD_TRAPS=" + folder + "/traps"};
  // These are for the program, and must not reach qemu itself. It cuts a value at commas.
  for (const std::string name : {"LD_PRELOAD", "LD_LIBRARY_PATH"}) {
    const char* given = std::getenv(name.c_str());
    std::string value = given != nullptr ? given : "";
    if (name == "LD_PRELOAD" && value.find("/trap.so") == std::string::npos)
      value += (value.empty() ? "" : ":") + folder + "/trap.so";
    if (value.empty() || value.find(',') != std::string::npos) continue;
    command.insert(command.end(), {"-E", std::string(name).append("=").append(value)});
    ::unsetenv(name.c_str());
  }
  command.insert(command.end(), {"--", words[0]});
  for (words += 2; *words != nullptr; ++words) command.emplace_back(*words);
  return command;
}

}  // namespace

int main(int argc, char** argv) {
  std::array<char, PATH_MAX> self{};
  require(argc >= 3 && ::readlink("/proc/self/exe", self.data(), self.size() - 1) > 0, "tell what to run");
  const std::string folder(self.data(), std::string_view(self.data()).rfind('/'));
  if (std::string_view(argv[1]) == "--enter") {
    enter(folder);
    ::execv(argv[2], argv + 2);
  } else {
    std::vector<std::string> command = qemu_command(folder, argv + 1);
    std::vector<char*> pointers(command.size() + 1);
    for (size_t i = 0; i < command.size(); ++i) pointers[i] = command[i].data();
    ::execv(pointers[0], pointers.data());
  }
  require(false, std::string("start ") + argv[2]);
}
