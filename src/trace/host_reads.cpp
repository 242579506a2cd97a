#include "trace/host_reads.hpp"

#include "elf/host_libraries.hpp"

namespace bld::trace {
namespace {

// What tells one machine from another with the same software: its kernel, users, network, clock and loader's index.
constexpr std::string_view kOfTheMachine =
    "/proc /sys /dev /run /etc/passwd /etc/group /etc/nsswitch.conf /etc/hosts /etc/host.conf /etc/hostname "
    "/etc/resolv.conf /etc/machine-id /etc/mtab /etc/localtime /etc/timezone /etc/ld.so.*";
// Where a distribution keeps the libraries that its programs run on.
constexpr std::string_view kSystemLibraryFolders =
    "/usr/lib/x86_64-linux-gnu /usr/lib64 /usr/lib /lib/x86_64-linux-gnu /lib64 /lib /";

bool counts(const os::Access& access) {
  static const Strings of_machine = words(kOfTheMachine);
  static const Strings library_folders = words(kSystemLibraryFolders);
  if (std::ranges::any_of(of_machine, [&](const auto& glob) { return glob_match(glob, access.path); })) return false;
  if (!access.by_loader) return true;
  const bool is_found = access.found_file() || access.kind == os::Access::Kind::kLink;
  return is_found && !contains(library_folders, fs::path(access.path).parent_path().native());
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
