#include "sandbox/sandbox.hpp"

#include "base/error.hpp"

namespace bld::sandbox {
namespace {

std::vector<Mount> find_host_system() {
  std::vector<Mount> mounts;
  for (const char* folder : {"/usr", "/etc", "/sys", "/bin", "/sbin", "/lib", "/lib32", "/lib64"}) {
    const auto status = fs::symlink_status(folder);
    if (fs::is_symlink(status)) mounts.push_back({Mount::Kind::kLink, fs::read_symlink(folder), folder});
    if (fs::is_directory(status)) mounts.push_back(Mount::read_only(folder));
  }
  // A mount follows links, so this replaces the shell that /bin/sh leads to.
  const fs::path sh = fs::weakly_canonical("/bin/sh");
  const fs::path bash = fs::weakly_canonical("/bin/bash");
  if (sh != bash) mounts.push_back({Mount::Kind::kReadOnly, bash, sh});
  return mounts;
}

Strings mount_arguments(const Mount& mount) {
  switch (mount.kind) {
    case Mount::Kind::kReadOnly:
      return {"--ro-bind", mount.source, mount.target};
    case Mount::Kind::kWritable:
      return {"--bind", mount.source, mount.target};
    case Mount::Kind::kLink:
      return {"--symlink", mount.source, mount.target};
    case Mount::Kind::kEmpty:
      break;
  }
  return {"--tmpfs", mount.target};
}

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
        .hint("install the package bubblewrap" + fallback);
  }
  const os::Result result = os::run(wrap({}, {"/bin/sh", "-c", ":"}));
  if (result.ok()) return std::nullopt;
  const auto [cause, cure] = diagnose(result.err);
  return Error::failure("cannot make a sandbox: " + cause).note(std::string(trim(result.err))).hint(cure + fallback);
}

}  // namespace

const std::vector<Mount>& host_system() {
  static const std::vector<Mount> mounts = find_host_system();
  return mounts;
}

os::Environment base_environment() {
  return {{"PATH", std::string(kHostPath)}, {"HOME", "/nonexistent"}, {"LC_ALL", "C"}, {"TZ", "UTC"},
          {"SHELL", "/bin/bash"},           {"USER", "bld"}};
}

os::Command wrap(const Box& box, const Strings& argv) {
  if (!box.enabled) return {.argv = argv, .env = box.env, .cwd = box.cwd};

  // Started by root, bubblewrap would keep the capability to mount the host writable again.
  Strings command{"bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--hostname", "localhost"};
  // Whoever builds is "nobody" inside: every host knows that id, and the files of other users show it too.
  append(command, {"--uid", "65534", "--gid", "65534"});
  for (const Mount& mount : box.system) append(command, mount_arguments(mount));
  append(command, {"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp"});
  if (box.network) {
    command.emplace_back("--share-net");
    // With systemd-resolved this is a link into /run.
    const fs::path resolver = fs::weakly_canonical("/etc/resolv.conf");
    if (!os::is_within(resolver, "/etc")) append(command, {"--ro-bind-try", resolver, resolver});
  }
  for (const Mount& mount : box.mounts) append(command, mount_arguments(mount));
  append(command, {"--remount-ro", "/", "--chdir", box.cwd, "--"});
  append(command, argv);
  return {.argv = command, .env = box.env};
}

bool shows_host_path(const Box& box, const fs::path& path) {
  if (!box.enabled) return true;
  const auto lies_in = [text = path.native() + "/"](const std::string& folder) {
    return text.starts_with(folder + "/");
  };
  for (auto mount = box.mounts.rbegin(); mount != box.mounts.rend(); ++mount) {
    if (lies_in(mount->target)) return mount->kind != Mount::Kind::kLink && mount->source == mount->target;
  }
  for (auto mount = box.system.rbegin(); mount != box.system.rend(); ++mount) {
    if (lies_in(mount->target)) return mount->kind == Mount::Kind::kLink || mount->source == mount->target;
  }
  return lies_in("/proc");
}

void require_available() {
  static const std::optional<Error> problem = probe();
  if (problem) throw Error(*problem);
}

}  // namespace bld::sandbox
