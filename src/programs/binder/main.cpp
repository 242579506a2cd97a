// bld-binder [SOURCE TARGET]... -- PROGRAM [ARG...] makes read-only mounts in a namespace of its own, and becomes the
// program. bubblewrap reads the whole mount table for each mount, which for hundreds of dependencies takes seconds.

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

void require(bool done, const std::string& what) {
  if (done) return;
  std::perror(("bld-binder: " + what).c_str());
  std::_Exit(127);
}

void put(const char* path, const std::string& text) {
  require(::write(::open(path, O_WRONLY | O_CLOEXEC), text.data(), text.size()) == std::ssize(text), path);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string user = std::to_string(::geteuid());
  const std::string group = std::to_string(::getegid());
  if (::unshare(CLONE_NEWNS) != 0) {
    require(::unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0, "unshare");
    put("/proc/self/setgroups", "deny");
    put("/proc/self/uid_map", user + " " + user + " 1");
    put("/proc/self/gid_map", group + " " + group + " 1");
  }
  require(::mount(nullptr, "/", nullptr, MS_SLAVE | MS_REC, nullptr) == 0, "/");
  int next = 1;
  for (; next + 1 < argc && std::string_view(argv[next]) != "--"; next += 2) {
    const char* target = argv[next + 1];
    struct statvfs status {};
    require(::mount(argv[next], target, nullptr, MS_BIND, nullptr) == 0 && ::statvfs(target, &status) == 0, target);
    const unsigned long locked = (status.f_flag & ST_NOEXEC) != 0 ? MS_NOEXEC : 0;
    require(::mount(nullptr, target, nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV | locked,
                    nullptr) == 0,
            target);
  }
  if (next + 1 < argc) ::execv(argv[next + 1], argv + next + 1);
  require(false, "cannot start the program");
}
