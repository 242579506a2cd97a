#include <unistd.h>

#include "base/error.hpp"
#include "os/files.hpp"
#include "sandbox/sandbox.hpp"

namespace bld::sandbox {
namespace {

bool kernel_setting_is(const char* name, std::string_view value) {
  try {
    return trim(os::read_if_exists(fs::path("/proc/sys") / name).value_or("")) == value;
  } catch (const Error&) {
    return false;
  }
}

// The cause and the cure, from bubblewrap's complaint and the kernel's settings.
std::pair<std::string, std::string> diagnose(std::string_view complaint) {
  if (kernel_setting_is("user/max_user_namespaces", "0")) {
    return {"user.max_user_namespaces is 0", "have an administrator run 'sysctl user.max_user_namespaces=15000'"};
  }
  if (kernel_setting_is("kernel/unprivileged_userns_clone", "0")) {
    return {"kernel.unprivileged_userns_clone is 0",
            "have an administrator run 'sysctl kernel.unprivileged_userns_clone=1'"};
  }
  if (kernel_setting_is("kernel/apparmor_restrict_unprivileged_userns", "1") || has_text(complaint, "uid map")) {
    return {"a security module denies user namespaces their rights, as AppArmor does on Ubuntu 24.04",
            "have an administrator give bwrap an AppArmor profile that allows 'userns'"};
  }
  if (has_text(complaint, "mount proc")) {
    return {"the container masks parts of /proc", "start it with '--security-opt systempaths=unconfined'"};
  }
  return {"namespaces are denied here, as they are in most containers",
          "start the container with '--security-opt seccomp=unconfined --security-opt apparmor=unconfined'"};
}

std::optional<Error> probe() {
  const std::string fallback = ", or pass '--sandbox none' to build without isolation";
  if (!os::find_program("bwrap")) {
    return Error::failure("the sandbox needs bubblewrap, and 'bwrap' is not in PATH")
        .hint("run 'apt-get install bubblewrap' or 'dnf install bubblewrap'" + fallback);
  }
  const os::Result result = os::run(wrap({}, {"/bin/sh", "-c", ":"}));
  if (result.ok()) return std::nullopt;
  const auto [cause, cure] = diagnose(result.err);
  return Error::failure("cannot make a sandbox: " + cause).note(std::string(trim(result.err))).hint(cure + fallback);
}

}  // namespace

void require_available() {
  static const std::optional<Error> problem = probe();
  if (problem) throw Error(*problem);
}

void require_nesting() {
  require_available();
  const fs::path bwrap = fs::canonical(os::find_program("bwrap").value_or(""));
  Strings inner = wrap({}, {"/bin/sh", "-c", ":"}).argv;
  inner[0] = bwrap;
  // The portable one has its libraries beside its folder.
  const Box outer{.mounts = {Mount::read_only(bwrap.parent_path().parent_path())}};
  const os::Result result =
      os::run(wrap(os::is_within(bwrap, "/usr") || os::is_within(bwrap, "/bin") ? Box() : outer, inner));
  // The bot gives up root before it nests, and the kernel would refuse root.
  if (result.ok() || ::geteuid() == 0) return;
  throw Error::failure("cannot make a sandbox inside a sandbox, as the bot must")
      .note(std::string(trim(result.err)))
      .hint(
          "AppArmor's profile bwrap-userns-restrict forbids that, as on Ubuntu 24.04: have an administrator replace it "
          "with one that has 'flags=(unconfined)' and allows 'userns', or run "
          "'sysctl kernel.apparmor_restrict_unprivileged_userns=0'");
}

}  // namespace bld::sandbox
