#include "trace/host_files.hpp"

#include "elf/host_libraries.hpp"

namespace bld::trace {
namespace {

// What tells one machine from another with the same software: its kernel, users, network, clock and loader's index.
constexpr std::string_view kOfTheMachine =
    "/proc /sys /dev /run /etc/passwd /etc/group /etc/nsswitch.conf /etc/hosts /etc/host.conf /etc/hostname "
    "/etc/resolv.conf /etc/machine-id /etc/mtab /etc/localtime /etc/timezone /etc/ld.so.*";

bool counts(const os::Access& access) {
  static const Strings of_machine = words(kOfTheMachine);
  if (std::ranges::any_of(of_machine, [&](const auto& glob) { return glob_match(glob, access.path); })) return false;
  if (!access.by_loader) return true;
  const bool is_found = access.found_file() || access.kind == os::Access::Kind::kLink;
  // A distribution keeps the libraries that its programs run on in these folders, and /lib64 may be a link.
  static const Strings library_folders = elf::system_library_folders(kThisMachine);
  const fs::path folder = fs::path(access.path).parent_path();
  return is_found && folder != "/" && folder != "/lib" && !contains(library_folders, folder.native());
}

}  // namespace

void add_host_read(Reads& reads, const os::Access& access, const HostFiles& host) {
  if (access.writes() || !counts(access)) return;
  // A mere look tells a file's size and time, and Python takes those for a module's content. So only a shared library
  // counts for less than its content, as long as no program has read it that could copy its code.
  const bool by_symbols = access.kind == os::Access::Kind::kProbe && elf::is_named_as_shared_library(access.path);
  add_read(reads, by_symbols && access.found_file() ? kSymbolsKey + access.path : access.path,
           host.state_seen(access, by_symbols));
}

}  // namespace bld::trace
