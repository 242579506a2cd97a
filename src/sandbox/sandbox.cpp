#include "sandbox/sandbox.hpp"

#include <unistd.h>

#include <set>

#include "base/error.hpp"
#include "os/sysroot.hpp"

namespace bld::sandbox {
namespace {

void add_entry(std::vector<Mount>& mounts, const fs::path& source, const fs::path& target) {
  const auto status = fs::symlink_status(source);
  if (fs::is_symlink(status)) mounts.push_back({Mount::Kind::kLink, fs::read_symlink(source), target});
  if (fs::is_directory(status) || fs::is_regular_file(status))
    mounts.push_back({Mount::Kind::kReadOnly, source, target});
}

std::vector<Mount> find_system(const os::Sysroot& files, const Strings& folders) {
  std::vector<Mount> mounts;
  add_entry(mounts, "/sys", "/sys");
  for (const auto& folder : folders) add_entry(mounts, files.on_disk(folder), folder);
  // A mount follows links, so this replaces the shell that /bin/sh leads to.
  const fs::path sh = files.real("/bin/sh");
  const fs::path bash = files.real("/bin/bash");
  if (sh != bash) mounts.push_back({Mount::Kind::kReadOnly, files.on_disk(bash), sh});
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
      return {"--tmpfs", mount.target};
    case Mount::Kind::kEmulator:
      // qemu's default CPU has all features, and signs pointers with a slow cipher.
      if (mount.source == kArm.name) return {"--setenv", "QEMU_CPU", "max,pauth-impdef=on"};
      break;
    case Mount::Kind::kAbsent:
      break;
  }
  return {};
}

// Mounts the entries of each chosen folder on the way to the target singly.
void split_mounts(std::vector<Mount>& system, const fs::path& target, const std::function<bool(const Mount&)>& chosen) {
  const auto is_in_the_way = [&](const Mount& mount) {
    return mount.kind == Mount::Kind::kReadOnly && os::is_within(target, mount.target) &&
           fs::is_directory(mount.source) && chosen(mount);
  };
  for (auto next = system.begin(); (next = std::find_if(next, system.end(), is_in_the_way)) != system.end();) {
    std::vector<Mount> entries;
    for (const auto& entry : fs::directory_iterator(next->source)) {
      const fs::path place = next->target / entry.path().filename();
      if (!entry.is_symlink() || !os::is_within(target, place)) add_entry(entries, entry, place);
    }
    next = system.insert(system.erase(next), entries.begin(), entries.end());
  }
}

// An image is read-only, and has no place for that mount.
void make_room(std::vector<Mount>& system, const fs::path& target) {
  split_mounts(system, target, [&](const Mount& mount) {
    return mount.source != mount.target && !fs::exists(mount.source / target.lexically_relative(mount.target));
  });
}

void leave_out(std::vector<Mount>& system, const fs::path& file) {
  split_mounts(system, file, [](const Mount&) { return true; });
  std::erase_if(system, [&](const Mount& mount) { return mount.target == file; });
}

// With the host's files of those names, where it has them.
void add_host_files(std::vector<Mount>& system, const Strings& names) {
  for (const auto& name : names) {
    if (!fs::exists(name)) continue;
    make_room(system, name);
    system.push_back(Mount::read_only(name));
  }
}

// Takes the mounts inside box.crowded out of `mounts`, and returns what must go before bubblewrap to make them.
Strings hand_to_binder(const Box& box, std::vector<Mount>& mounts) {
  constexpr size_t kFewMounts = 100;
  const auto outer = std::ranges::find(box.mounts, box.crowded, &Mount::target);
  if (mounts.size() < kFewMounts || outer == box.mounts.end()) return {};
  // AppArmor may allow namespaces to bubblewrap alone.
  static const bool works = fs::exists(box.binder) && os::run({{box.binder, "--", "/bin/sh", "-c", ":"}}).ok();
  if (!works) return {};
  Strings words{box.binder};
  const std::string start = box.crowded / "";
  const auto is_inside = [&](const Mount& mount) {
    return mount.kind == Mount::Kind::kReadOnly && mount.target.native().starts_with(start);
  };
  for (const Mount& mount : mounts) {
    if (is_inside(mount)) append(words, {mount.source, outer->source / mount.target.native().substr(start.size())});
  }
  std::erase_if(mounts, is_inside);
  append(words, {"--", os::find_program("bwrap").value_or("bwrap")});
  return words;
}

// How bubblewrap is started for that system.
Strings start_of_command(const std::vector<Mount>& system, Strings bubblewrap) {
  const auto emulator = std::ranges::find(system, Mount::Kind::kEmulator, &Mount::kind);
  if (emulator == system.end()) return bubblewrap;
  Strings command = emulation_prefix(*find_machine(emulator->source.native()));
  bubblewrap[0] = os::find_program(bubblewrap[0]).value_or(bubblewrap[0]);
  append(command, bubblewrap);
  return command;
}

}  // namespace

const std::vector<Mount>& host_system() {
  static const std::vector<Mount> mounts = find_system({}, words("/usr /etc /bin /sbin /lib /lib32 /lib64"));
  return mounts;
}

std::vector<Mount> image_system(const fs::path& folder) {
  const Strings of_state = words("boot dev home media mnt proc root run srv sys tmp var");
  Strings folders;
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (entry.is_directory() && !fs::is_empty(entry) && !contains(of_state, name)) folders.push_back("/" + name);
  }
  std::ranges::sort(folders);
  const os::Sysroot files(folder, {});
  std::vector<Mount> mounts = find_system(files, folders);
  if (files.machine() != kThisMachine) mounts.push_back({Mount::Kind::kEmulator, files.machine().name, {}});
  return mounts;
}

os::Environment base_environment() {
  return {{"PATH", std::string(kHostPath)}, {"HOME", "/nonexistent"}, {"LC_ALL", "C"}, {"TZ", "UTC"},
          {"SHELL", "/bin/bash"},           {"USER", "bld"}};
}

os::Command wrap(const Box& box, const Strings& argv) {
  if (!box.enabled) return {.argv = argv, .env = box.env, .cwd = box.cwd};

  std::vector<Mount> mounts = box.mounts;
  Strings command = hand_to_binder(box, mounts);
  command = start_of_command(box.system, command.empty() ? Strings{"bwrap"} : command);
  // Started by root, bubblewrap would keep the capability to mount the host writable again.
  append(command, {"--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--hostname", "localhost"});
  // Whoever builds is "nobody" inside: every host knows that id, and the files of other users show it too.
  append(command, {"--uid", "65534", "--gid", "65534"});
  std::vector<Mount> system = box.system;
  const bool of_host = shows_host_path({.system = system}, "/etc");
  for (const Mount& mount : box.mounts) {
    if (!of_host) make_room(system, mount.target);
  }
  if (!of_host && box.network) add_host_files(system, {"/etc/resolv.conf", "/etc/hosts"});
  for (const Mount& mount : mounts) {
    if (mount.kind == Mount::Kind::kAbsent) leave_out(system, mount.target);
  }
  for (const Mount& mount : system) append(command, mount_arguments(mount));
  append(command, {"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp"});
  // A folder comes after the files in it, since nothing can be made inside a read-only mount.
  for (auto entry = box.companions.rbegin(); entry != box.companions.rend(); ++entry)
    append(command, mount_arguments(entry->second));
  if (box.network) {
    command.emplace_back("--share-net");
    // With systemd-resolved this is a link into /run.
    const fs::path resolver = fs::weakly_canonical("/etc/resolv.conf");
    if (of_host && !os::is_within(resolver, "/etc")) append(command, {"--ro-bind-try", resolver, resolver});
  }
  for (const Mount& mount : mounts) append(command, mount_arguments(mount));
  append(command, {"--remount-ro", "/", "--chdir", box.cwd, "--"});
  append(command, argv);
  return {.argv = command, .env = box.env};
}

Strings enter(std::vector<Mount> system, const std::vector<fs::path>& kept, const Strings& argv) {
  Strings command = start_of_command(system, {"bwrap", "--die-with-parent"});
  // The namespace that holds the emulator would leave us its root.
  if (command[0] == "unshare")
    append(command, {"--unshare-user", "--uid", std::to_string(::geteuid()), "--gid", std::to_string(::getegid())});
  std::set<fs::path> replaced;
  for (const Mount& mount : system) replaced.insert(mount.target);
  replaced.erase(fs::path());
  const auto keep = [&](const fs::path& path) { append(command, {"--dev-bind-try", path, path}); };
  for (const auto& entry : fs::directory_iterator("/")) {
    if (replaced.contains(entry) || entry.path().filename().native().starts_with("lib")) continue;
    entry.is_symlink() ? append(command, {"--symlink", fs::read_symlink(entry), entry.path()}) : keep(entry);
  }
  std::vector<fs::path> inside;
  for (const fs::path& path : kept) {
    const auto hides_it = [&](const fs::path& folder) { return path != folder && os::is_within(path, folder); };
    if (std::ranges::any_of(replaced, hides_it)) make_room(system, inside.emplace_back(path));
  }
  add_host_files(system, {"/etc/resolv.conf", "/etc/hosts", "/etc/passwd", "/etc/group"});
  for (const Mount& mount : system) append(command, mount_arguments(mount));
  std::ranges::for_each(inside, keep);
  command.emplace_back("--");
  append(command, argv);
  return command;
}

bool shows_host_path(const Box& box, const fs::path& path) {
  if (!box.enabled) return true;
  const auto lies_in = [text = path.native() + "/"](const std::string& folder) {
    return text.starts_with(folder + "/");
  };
  for (auto mount = box.mounts.rbegin(); mount != box.mounts.rend(); ++mount) {
    if (lies_in(mount->target)) return mount->kind != Mount::Kind::kLink && mount->source == mount->target;
  }
  if (std::ranges::any_of(box.companions, [&](const auto& entry) { return lies_in(entry.first); })) return true;
  for (auto mount = box.system.rbegin(); mount != box.system.rend(); ++mount) {
    if (mount->kind == Mount::Kind::kEmulator) continue;
    if (lies_in(mount->target)) return mount->kind == Mount::Kind::kLink || mount->source == mount->target;
  }
  return lies_in("/proc");
}

}  // namespace bld::sandbox
