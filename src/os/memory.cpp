#include "os/memory.hpp"

#include <fstream>
#include <limits>

#include "os/files.hpp"

namespace bld::os {

std::uint64_t available_memory() {
  std::uint64_t least = std::numeric_limits<std::uint64_t>::max();
  std::string line;
  for (std::ifstream info("/proc/meminfo"); std::getline(info, line);) {
    if (line.starts_with("MemAvailable:")) least = std::stoull(words(line).at(1)) * 1024;
  }
  // Each line is ID:CONTROLLERS:PATH. Version 2 names no controller.
  for (std::ifstream groups("/proc/self/cgroup"); std::getline(groups, line);) {
    const Strings fields = split(line, ':');
    if (fields.size() < 3 || (!fields[1].empty() && fields[1] != "memory")) continue;
    const char* name = fields[1].empty() ? "memory.max" : "memory.limit_in_bytes";
    for (fs::path group = fields[2];; group = group.parent_path()) {
      std::uint64_t limit = 0;
      if (std::ifstream(fs::path("/sys/fs/cgroup") / fields[1] / group.relative_path() / name) >> limit) {
        least = std::min(least, limit);
      }
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

}  // namespace bld::os
