#include "platform/companions.hpp"

#include "elf/host_libraries.hpp"
#include "elf/info.hpp"
#include "platform/compilers.hpp"

namespace bld::platform {
namespace {

std::optional<fs::path> first_library(const Strings& folders, const std::string& soname) {
  for (const fs::path folder : folders) {
    if (folder.is_absolute() && elf::is_loadable(folder / soname, kThisMachine)) return folder / soname;
  }
  return std::nullopt;
}

}  // namespace

Companions::Companions(fs::path prefix, bool is_toolchain) : prefix_(std::move(prefix)) {
  for (const fs::path& program : os::entries_of(prefix_ / "bin"))
    add(program, is_toolchain && compiler_family(program.filename().string()));
  for (const char* folder : {"lib", "lib64"}) {
    for (const fs::path& library : os::entries_of(prefix_ / folder)) {
      if (elf::is_named_as_shared_library(library)) add(library, false);
    }
  }
}

void Companions::add_programs_of_gcc(const std::string& printed) {
  constexpr std::string_view kFolders = "programs: =";
  for (const auto& line : lines(printed)) {
    for (const fs::path folder : line.starts_with(kFolders) ? words(line.substr(kFolders.size()), ":") : Strings{}) {
      for (const auto& name : words("cc1 cc1plus f951 lto1 lto-wrapper collect2 as ld ld.bfd ld.gold ld.lld ld.mold"))
        add(folder / name, true);
    }
    for (const auto& option : line.starts_with("Configured with:") ? words(line) : Strings{}) {
      if (option.starts_with("--with-as=") || option.starts_with("--with-ld="))
        add(option.substr(option.find('=') + 1), true);
    }
  }
}

void Companions::show_in(sandbox::Box& box) const {
  box.companions.insert(mounts_.begin(), mounts_.end());
  if (library_path_.empty()) return;
  Strings folders = words(box.env["LD_LIBRARY_PATH"], ":");
  for (const auto& folder : library_path_) add_unique(folders, folder);
  box.env["LD_LIBRARY_PATH"] = join(folders, ":");
}

bool Companions::is_shown(const fs::path& path) const {
  static const sandbox::Box bare;
  return os::is_within(path, prefix_) || sandbox::shows_host_path(bare, path);
}

// Returns the name of the file at the end of the links. Each link is made again, so that it leads to the compiler shim
// where that is mounted over the file.
fs::path Companions::follow_links(fs::path path) {
  while (fs::is_symlink(path)) {
    const fs::path text = fs::read_symlink(path);
    const fs::path next = (path.parent_path() / text).lexically_normal();
    // The sandbox has plain folders where the host may have links, so ".." can lead elsewhere in it.
    if (std::error_code other; !fs::equivalent(path, next, other)) break;
    if (!is_shown(path)) mounts_.emplace(path, sandbox::Mount{sandbox::Mount::Kind::kLink, text, path});
    path = next;
  }
  if (!is_shown(path)) mounts_.emplace(path, sandbox::Mount::read_only(path));
  return path;
}

void Companions::add(const fs::path& name, bool of_toolchain, const Strings& inherited) {
  const fs::path path = name.lexically_normal();
  if (!path.is_absolute() || !os::is_readable_file(path) || !visited_.emplace(path, of_toolchain).second) return;
  const auto info = elf::inspect(path);
  if (!info && !os::MappedFile(path).bytes().starts_with("#!")) return;
  const fs::path file = follow_links(path);
  const bool is_compiler = of_toolchain && compiler_family(file.filename().string());
  // A link or a wrapper may lead to the driver of another installation of gcc, which needs all of its prefix.
  if (const fs::path other = file.parent_path().parent_path();
      is_compiler && !is_shown(other) && fs::is_directory(other / "lib/gcc"))
    mounts_.emplace(other, sandbox::Mount::read_only(other));
  if (!info) {
    for (const fs::path word : is_compiler ? words(os::read_file(file), " \t\n\"'=;") : Strings{}) {
      if (compiler_family(word.filename().string())) add(word, true);
    }
    return;
  }

  // The loader resolves the links to a program before it takes $ORIGIN, and not those to a library.
  const std::string origin = (elf::is_named_as_shared_library(path) ? path : file).parent_path();
  Strings runpath;
  for (const auto& folder : info->runpath) runpath.push_back(elf::with_origin(folder, origin));
  // The shim starts a compiler from a second mount of its prefix, and from there $ORIGIN leads to no other prefix.
  for (size_t i = 0; of_toolchain && i < runpath.size(); ++i) {
    const fs::path folder = fs::path(runpath[i]).lexically_normal();
    const auto holds = [&](const std::string& soname) { return os::is_readable_file(folder / soname); };
    if (runpath[i] != info->runpath[i] && os::is_within(file, prefix_) && !is_shown(folder) &&
        std::ranges::any_of(info->needed, holds))
      add_unique(library_path_, folder.string());
  }
  if (info->old_rpath || runpath.empty()) append(runpath, inherited);
  for (const auto& soname : info->needed)
    add_library(soname, runpath, of_toolchain, info->old_rpath ? runpath : inherited);
}

void Companions::add_library(const std::string& soname, const Strings& runpath, bool of_toolchain,
                             const Strings& inherited) {
  // A library without a soname is named by its path.
  if (has_text(soname, "/")) return add(soname, of_toolchain, inherited);
  Strings folders{prefix_ / "lib64", prefix_ / "lib"};
  if (const auto own = first_library(folders, soname)) add(*own, of_toolchain, inherited);
  if (const auto found = first_library(runpath, soname)) return add(*found, of_toolchain, inherited);
  if (!of_toolchain || std::ranges::any_of(elf::host_library_paths(soname), os::is_readable_file)) return;
  append(folders, words(os::get_env("LD_LIBRARY_PATH"), ":"));
  if (const auto loaded = first_library(folders, soname)) {
    add_unique(library_path_, loaded->parent_path().lexically_normal().string());
    add(*loaded, true, inherited);
  }
}

}  // namespace bld::platform
