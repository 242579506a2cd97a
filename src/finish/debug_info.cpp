#include "finish/finish.hpp"

#include <sys/stat.h>

#include "base/layout.hpp"
#include "elf/info.hpp"
#include "elf/layout.hpp"
#include "elf/sections.hpp"
#include "sandbox/sandbox.hpp"

namespace bld::finish {
namespace {

// One file, under all its hard-linked names.
struct DebugSubject {
  Strings names;
  std::uint64_t debug_bytes = 0;
  bool linked = false;
  bool foreign = false;  // for another machine, which objcopy may not know
  std::string build_id;
};

std::vector<DebugSubject> debug_subjects(const fs::path& tree, const Machine& machine) {
  std::vector<DebugSubject> subjects;
  std::map<ino_t, size_t> by_inode;
  for (const auto& name : os::regular_files(tree)) {
    struct stat status {};
    if (::lstat((tree / name).c_str(), &status) != 0) throw Error::system("cannot read " + (tree / name).string());
    if (const auto known = by_inode.find(status.st_ino); known != by_inode.end()) {
      subjects[known->second].names.push_back(name);
      continue;
    }
    DebugSubject subject{{name}};
    const bool binary = elf::visit_parts(tree / name, [&](const elf::Part& part) {
      for (const auto& section : part.sections) subject.debug_bytes += section.is_debug() ? section.bytes.size() : 0;
      subject.linked = part.is_linked() && part.member.empty();
      subject.foreign |= part.header.e_machine != machine.elf_type;
      subject.build_id = elf::build_id(part);
    });
    // A debug file that the build itself split off stays as it is.
    if (!binary || (subject.linked && elf::inspect(tree / name)->kind == elf::Info::Kind::kOther)) continue;
    if (status.st_nlink > 1) by_inode[status.st_ino] = subjects.size();
    subjects.push_back(std::move(subject));
  }
  return subjects;
}

// Returns the real path, which differs where the package made `lib` a link to `lib64`.
fs::path make_debug_folder(const fs::path& tree, const fs::path& relative) {
  fs::path folder = tree;
  for (const auto& part : relative) {
    if (!os::is_present(folder / part)) fs::create_directory(folder / part);
    folder = fs::weakly_canonical(folder / part);
    if (!os::is_within(folder, tree) || !fs::is_directory(folder)) {
      throw Error::failure("cannot split debug information: " + relative.string() + " is no folder of the package");
    }
  }
  return folder;
}

// The host's objcopy knows only the host's machine. An image of another one has its own.
void objcopy(const os::Sysroot& system, const fs::path& tree, const Strings& arguments) {
  if (system.machine() == kThisMachine) return void(os::run_checked({concat({"objcopy"}, arguments)}));
  const sandbox::Box box{true, sandbox::image_system(system.image()), {{sandbox::Mount::Kind::kWritable, tree, tree}}};
  os::run_checked(sandbox::wrap(box, concat({"/usr/bin/objcopy"}, arguments)));
}

// The new file is made apart and renamed: the old one may be read-only, or a hard link of one outside the tree.
void strip_subject(const os::Sysroot& system, const fs::path& tree, const DebugSubject& subject,
                   const Strings& options) {
  const fs::path file = tree / subject.names[0];
  const os::TempDir work(file.parent_path());
  // gcc cannot link an LTO object that has lost its early debug information.
  const Strings usual{"--strip-debug", "--keep-section=.gnu.debuglto_*", "--enable-deterministic-archives"};
  objcopy(system, tree, concat(usual, options, {file, work / "stripped"}));
  fs::permissions(work / "stripped", fs::status(file).permissions());
  for (const auto& name : subject.names) {
    fs::remove(tree / name);
    os::link_or_copy(work / "stripped", tree / name);
  }
}

// Returns the bytes that it added.
std::uint64_t split_subject(const os::Sysroot& system, const fs::path& tree, const DebugSubject& subject) {
  const fs::path file = tree / subject.names[0];
  const std::string id = subject.build_id.size() > 2 ? subject.build_id : os::sha256_file(file).substr(0, 40);
  const fs::path debug =
      make_debug_folder(tree, fs::path(kBuildIdFolder) / id.substr(0, 2)) / (id.substr(2) + ".debug");
  const bool fresh = !os::is_present(debug);
  if (fresh) {
    // Compressed, it holds no path that a move to another root would edit, so the checksum in the link stays right.
    objcopy(system, tree, {"--only-keep-debug", "--compress-debug-sections=zlib", file, debug});
    fs::permissions(debug, fs::perms{0644});
  }
  strip_subject(system, tree, subject, {"--remove-section=.gnu_debuglink", "--add-gnu-debuglink=" + debug.string()});
  // gdb looks up build ids only in folders that it is told of, but it always looks in .debug beside the file.
  for (const auto& name : subject.names) {
    const fs::path folder = make_debug_folder(tree, fs::path(name).parent_path() / ".debug");
    const fs::path link = folder / debug.filename();
    if (!os::is_present(link)) fs::create_symlink(debug.lexically_relative(folder), link);
  }
  return fresh ? fs::file_size(debug) : 0;
}

}  // namespace

DebugSizes apply_debug_policy(const fs::path& tree, DebugInfo policy, const os::Sysroot& system) {
  const fs::path top = fs::canonical(tree);
  DebugSizes sizes;
  sizes.policy = policy == DebugInfo::kKeep ? "keep" : policy == DebugInfo::kStrip ? "strip" : "split";
  for (const auto& subject : debug_subjects(top, system.machine())) {
    sizes.before += fs::file_size(top / subject.names[0]);
    sizes.debug += subject.debug_bytes;
    try {
      // objcopy would drop a payload.
      const bool treat = subject.debug_bytes > 0 && !subject.foreign &&
                         elf::payload_of(os::MappedFile(top / subject.names[0]).bytes()).empty();
      if (treat && policy == DebugInfo::kStrip) strip_subject(system, top, subject, {});
      // An archive or object has no build id yet: its debug information goes to whatever links it.
      if (treat && policy == DebugInfo::kSplit && subject.linked) sizes.split += split_subject(system, top, subject);
    } catch (const Error& error) {
      throw error.note("while taking the debug information out of " + subject.names[0]);
    }
    sizes.after += fs::file_size(top / subject.names[0]);
  }
  return sizes;
}

}  // namespace bld::finish
