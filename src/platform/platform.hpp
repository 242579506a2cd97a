#pragma once

#include <mutex>

#include "model/plan.hpp"
#include "os/sysroot.hpp"
#include "platform/toolkit.hpp"

namespace bld::platform {

// What builds run on, the host or an image: the system that they see, its identity, and its answers to probes. Each
// answer is found on first use and remembered on disk. Safe between threads.
class Platform {
 public:
  // `settings` must outlive it.
  explicit Platform(const BuildSettings& settings);

  // A sandbox with nothing but the system in it.
  sandbox::Box box() const;
  // Lets it see a system package.
  void show_prefix(sandbox::Box& box, const fs::path& prefix) const { prober_.show_prefix(box, prefix); }
  const os::Sysroot& sysroot() const { return sysroot_; }
  // Its folders of programs, in the order of search, and those of headers that a compiler searches unasked.
  Strings program_folders() const { return split(prober_.host_path(), ':'); }
  Strings header_folders() const {
    return {"/usr/local/include", "/usr/include/" + std::string(sysroot_.machine().multiarch), "/usr/include"};
  }
  // With a prefix, the system's own copy does not count.
  bool has_program(const std::string& name, const fs::path& prefix) const;
  // Files of which every update of the system changes one.
  Strings package_lists() const {
    return {"/var/lib/dpkg/status", "/var/lib/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages"};
  }
  trace::HostFiles files() { return trace::HostFiles(memo_); }
  trace::Memo& memo() { return memo_; }

  // Throws unless the plan could have been made here.
  void require_same(const Plan& plan);

  const Host& host();
  // Compiles, links and runs a program with "gcc" or "g++", as a build would. Throws with the compiler's complaint.
  void try_compiler(const std::string& driver, bool sandboxed);
  // Throws if the package is missing.
  SystemPackage system(const std::string& name, const SystemEntry& entry);

  // Whether that has happened.
  bool lacks_a_package() const { return lacks_a_package_; }
  // It is searched for at the first call.
  Toolkit& toolkit(const gpu::Kind& kind);

 private:
  SystemPackage probe_system(const std::string& name, const SystemEntry& entry);

  const BuildSettings& settings_;
  os::Sysroot sysroot_;
  sandbox::Box box_;
  std::recursive_mutex mutex_;
  trace::Memo memo_;
  mutable Prober prober_;
  std::optional<Host> host_;
  std::map<std::string, SystemPackage> systems_;  // by name and entry
  bool lacks_a_package_ = false;
  std::map<std::string, Toolkit> toolkits_;
};

}  // namespace bld::platform
