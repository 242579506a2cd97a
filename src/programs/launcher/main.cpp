// Stands in for a program that differs by level, and becomes the best variant of it that this CPU runs.
// One static file serves every program of a prefix, by hard links, and learns which it is from its own path.
// As <prefix>/.bld/level it prints the level that it would choose.

#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/layout.hpp"
#include "isa/cpu_features.hpp"

namespace {

using Path = std::array<char, PATH_MAX + 64>;

[[noreturn]] void fail(const char* what, const char* path) {
  dprintf(STDERR_FILENO, "bld launcher: %s %s: %s\n", what, path, strerror(errno));
  _exit(127);
}

template <class... Arguments>
Path make_path(const char* format, Arguments... arguments) {
  Path path;
  if (snprintf(path.data(), path.size(), format, arguments...) >= static_cast<int>(path.size())) {
    errno = ENAMETOOLONG;
    fail("cannot use", path.data());
  }
  return path;
}

Path own_path() {
  Path path{};
  if (readlink("/proc/self/exe", path.data(), PATH_MAX) > 0) return path;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): this is how the kernel hands it over
  const char* started_as = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  if (realpath(started_as, path.data()) == nullptr) fail("cannot find", started_as);
  return path;
}

// Reads the level list of the prefix that holds `self`, and returns the length of that prefix.
int read_level_list(const char* self, std::array<char, 1024>& list) {
  for (int length = static_cast<int>(strlen(self)); length-- > 0;) {
    if (self[length] != '/') continue;
    const int fd = open(make_path("%.*s/%s", length, self, bld::layout::kLevelList).data(), O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && read(fd, list.data(), list.size() - 1) > 0) return length;
  }
  fail("this program only works inside its package; found none around", self);
}

// Null for the baseline. BLD_LEVEL pins a level, but never one that would crash: environments travel to older nodes.
const char* choose_level(char* list) {
  const char* pinned = getenv("BLD_LEVEL");
  strsep(&list, "\n");
  while (const char* name = strsep(&list, "\n")) {
    const bld::Level* level = bld::find_level(name);
    if (level == nullptr || !bld::isa::runs_natively(*level)) continue;
    if (pinned == nullptr || *pinned == '\0' || strcmp(pinned, name) == 0) return name;
  }
  return nullptr;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const Path own = own_path();
  const char* self = own.data();
  std::array<char, 1024> list{};
  const int prefix_length = read_level_list(self, list);
  const char* inside = self + prefix_length + 1;
  // A build that cannot run a level is shown the launchers in place of that variant's programs.
  if (const char* slash = strchr(inside, '/');
      slash != nullptr && std::string_view(inside, slash) == bld::layout::kVariants)
    inside = strchr(slash + 1, '/') + 1;
  const char* level = choose_level(list.data());

  if (inside == bld::kLevelChooser) return level != nullptr && puts(level) < 0 ? 1 : 0;
  if (level != nullptr) {
    const Path variant = make_path("%.*s/%s/%s/%s", prefix_length, self, bld::layout::kVariants, level, inside);
    execv(variant.data(), argv);
    if (errno != ENOENT) fail("cannot start", variant.data());
  }
  const int top = static_cast<int>(strcspn(inside, "/"));
  const Path baseline =
      make_path("%.*s/.%.*s%s%s", prefix_length, self, top, inside, bld::layout::kBaselineSuffix, inside + top);
  execv(baseline.data(), argv);
  fail("cannot start", baseline.data());
}
