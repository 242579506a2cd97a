#include "elf/host_libraries.hpp"

#include <mutex>

#include "os/process.hpp"

namespace bld::elf {
namespace {

// The loader's cache, by soname, from lines such as "libz.so.1 (libc6,MACHINE) => /lib/libz.so.1".
std::map<std::string, std::string> read_loader_cache(const fs::path& file, const Machine& machine) {
  std::map<std::string, std::string> libraries;
  const auto ldconfig = os::find_program("ldconfig", "/sbin:/usr/sbin:/usr/bin");
  for (const auto& line : ldconfig ? lines(os::run({{*ldconfig, "-p", "-C", file}}).out) : Strings{}) {
    const size_t arrow = line.find(" => ");
    if (arrow != std::string::npos && has_text(line, "," + std::string(machine.title)))
      libraries.emplace(words(line)[0], line.substr(arrow + 4));
  }
  return libraries;
}

}  // namespace

Strings system_library_folders(const Machine& machine) {
  const std::string own = "/lib/" + std::string(machine.multiarch);
  return {"/usr" + own, own, "/lib64", "/usr/lib64", "/usr/lib"};
}

std::vector<fs::path> host_library_paths(const std::string& soname, const os::Sysroot& system) {
  static std::mutex mutex;
  static std::map<fs::path, std::map<std::string, std::string>> caches;
  const std::lock_guard lock(mutex);
  const fs::path file = system.on_disk("/etc/ld.so.cache");
  const auto& cache =
      caches.contains(file) ? caches.at(file) : caches[file] = read_loader_cache(file, system.machine());
  std::vector<fs::path> paths;
  if (const auto cached = cache.find(soname); cached != cache.end()) paths.emplace_back(cached->second);
  for (const fs::path folder : system_library_folders(system.machine())) paths.push_back(folder / soname);
  return paths;
}

bool is_driver_library(const std::string& soname) {
  return soname == "libcuda.so.1" || glob_match("libnvidia-*.so.*", soname);
}

}  // namespace bld::elf
