#include <fmt/format.h>

#include "base/error.hpp"
#include "os/files.hpp"
#include "sandbox/sandbox.hpp"

namespace bld::sandbox {
namespace {

constexpr std::string_view kFormats = "/proc/sys/fs/binfmt_misc";

// With the flag F the kernel opens qemu at once, so an image need not hold it. With P a program gets its own argv[0].
std::string format_rule(const Machine& machine, const fs::path& qemu) {
  return fmt::format(R"(:bld:M:16:\x02\x00\x{:02x}\x00:\xfe\xff\xff\xff:{}:PF)", machine.elf_type, qemu.string());
}

Strings find_emulation(const Machine& machine) {
  if (const auto qemu = find_qemu(machine); qemu && qemu->native().ends_with("-static")) {
    // From Linux 6.7 on, the root of a user namespace has a table of formats of its own.
    Strings prefix{
        "unshare",
        "--map-root-user",
        "--mount",
        "/bin/sh",
        "-c",
        fmt::format(R"(mount -t binfmt_misc none {0} && printf %s "$0" >{0}/register && exec "$@")", kFormats),
        format_rule(machine, fs::canonical(*qemu))};
    if (os::find_program("unshare") && os::run({prefix}).ok()) return prefix;
  }
  const Strings rule = lines(os::read_if_exists(fmt::format("{}/qemu-{}", kFormats, machine.name)).value_or(""));
  if (rule.size() > 2 && rule[0] == "enabled" && has_text(rule[2], "F")) return {};
  throw Error::failure(fmt::format("the image is for {}, whose programs this machine cannot start", machine.name))
      .hint(fmt::format("put qemu-{}-static into PATH; before Linux 6.7, have an administrator install the package "
                        "qemu-user-static, which registers it with binfmt_misc",
                        machine.name));
}

}  // namespace

std::optional<fs::path> find_qemu(const Machine& machine) {
  const auto found = os::find_program(fmt::format("qemu-{}-static", machine.name));
  return found ? found : os::find_program(fmt::format("qemu-{}", machine.name));
}

Strings emulation_prefix(const Machine& machine) {
  // Of two machines, only one can be foreign.
  static const Strings prefix = find_emulation(machine);
  return prefix;
}

}  // namespace bld::sandbox
