#include "store/derived.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <cstring>

#include "elf/host_libraries.hpp"
#include "elf/info.hpp"
#include "elf/layout.hpp"
#include "elf/sections.hpp"
#include "env/profile.hpp"
#include "isa/level_table.hpp"
#include "model/host.hpp"
#include "store/artifact.hpp"
#include "store/store.hpp"

namespace bld::store {
namespace {

void add_hwcaps_links(const Manifest& manifest, const fs::path& prefix) {
  for (const auto& [link, target] : hwcaps_links(manifest)) {
    make_real_folders(prefix, link.parent_path());
    if (os::is_present(prefix / link)) {
      throw Error::failure(fmt::format("the build installed {} itself", link.string()))
          .hint("remove it in %install, or drop '## VECTORIZE'");
    }
    fs::create_directory_symlink(target, prefix / link);
  }
}

FileEntry write_derived(const fs::path& prefix, const fs::path& path, std::string_view bytes, unsigned mode = 0644) {
  make_real_folders(prefix, path.parent_path());
  os::write_file(prefix / path, bytes, mode);
  return derived_entry(path, bytes, mode);
}

FileEntry link_derived(const fs::path& prefix, const fs::path& path, const fs::path& target) {
  fs::create_symlink(target, prefix / path);
  return {.path = path, .type = FileEntry::Type::kLink, .target = target};
}

// The variants that may be chosen for a file, if any of them has another than the baseline.
std::vector<const Artifact*> choices_for(const Manifest& manifest, const FileEntry& file) {
  std::vector<const Artifact*> choices;
  // Where the loader cannot choose, a program's RUNPATH decides the level of its libraries.
  bool differs = file.type == FileEntry::Type::kProgram && !manifest.input("host glibc").empty() &&
                 !has_hwcaps_loader(manifest.input("host glibc"));
  for (const Artifact& artifact : manifest.variants) {
    const FileEntry* twin = artifact.find(file.path);
    if (twin == nullptr || (artifact.is_bound() && file.type == FileEntry::Type::kLibrary)) continue;
    choices.push_back(&artifact);
    differs = differs || twin->sha256 != file.sha256;
  }
  return differs ? choices : std::vector<const Artifact*>();
}

void add_launchers(Manifest& manifest, const fs::path& prefix) {
  for (const FileEntry& file : manifest.variants.front().files) {
    if (file.type != FileEntry::Type::kProgram || (file.mode & 0100U) == 0 || choices_for(manifest, file).empty())
      continue;
    fs::rename(prefix / file.path, baseline_program(prefix / file.path));
    os::link_or_copy(prefix / kLevelChooser, prefix / file.path);
    manifest.launchers.push_back(file.path);
  }
}

// The loader searches the hwcaps folders for a name, and never for a path. So the path gets a filter, which asks for
// the real one by a name that nothing else has. The real ones stay where their $ORIGIN expects them.
void add_filters(Manifest& manifest, const fs::path& prefix, std::vector<FileEntry>& written) {
  for (const FileEntry& file : manifest.variants.front().files) {
    if (file.type != FileEntry::Type::kLibrary) continue;
    const fs::path path = file.path;
    const std::vector<const Artifact*> choices = choices_for(manifest, file);
    const bool is_ordinary = contains(Strings{"lib", "lib64"}, path.parent_path().string()) &&
                             path.filename().native().starts_with("lib") &&
                             !elf::inspect(prefix / path).value_or(elf::Info()).soname.empty();
    if (choices.empty() || is_ordinary) continue;
    const std::string name = ".bld-" + sha256(manifest.hash + file.path).substr(0, 16);
    // The second serves a link to the filter from elsewhere.
    const std::string runpath = "$ORIGIN:" + (manifest.root / manifest.directory() / path).parent_path().string();
    os::link_or_copy(prefix / path, baseline_program(prefix / path));
    if (!elf::write_filter(prefix / path, prefix / path, name, runpath)) {
      fs::remove(baseline_program(prefix / path));
      continue;
    }
    manifest.launchers.push_back(file.path);
    written.push_back(derived_entry(path, os::MappedFile(prefix / path).bytes(), file.mode));
    for (const Artifact* artifact : choices) {
      const fs::path real = artifact == manifest.variants.data() ? baseline_program(path) : path;
      written.push_back(
          link_derived(prefix, manifest.tree("", artifact->level) / path.parent_path() / name, real.filename()));
    }
  }
}

// Where the baseline's programs run from, so that each has its own name and finds its files beside it.
void add_program_folders(const Manifest& manifest, const fs::path& prefix, std::vector<FileEntry>& written) {
  std::map<fs::path, std::map<fs::path, const FileEntry*>> programs;
  for (const fs::path path : manifest.launchers) {
    const FileEntry* file = manifest.variants.front().find(path.native());
    if (file->type == FileEntry::Type::kProgram && path.has_parent_path())
      programs[path.parent_path()][path.filename()] = file;
  }
  for (const auto& [folder, files] : programs) {
    const fs::path twin = baseline_program(folder);
    make_real_folders(prefix, twin);
    for (const fs::path& entry : entries_of(prefix / folder)) {
      const fs::path name = entry.filename();
      if (files.contains(name)) {
        os::link_or_copy(baseline_program(entry), prefix / twin / name);
        written.emplace_back(*files.at(name)).path = twin / name;
      } else if (!name.native().ends_with(layout::kBaselineSuffix)) {
        written.push_back(link_derived(prefix, twin / name, ".." / folder.filename() / name));
      }
    }
  }
}

// Those with a library that has the soname of one of the host's, and cannot stand in for it.
Strings find_shadowing_dirs(const Artifact& baseline, const fs::path& prefix, const os::Sysroot& system) {
  Strings folders;
  for (const std::string folder : {"lib", "lib64"}) {
    const auto shadows = [&](const fs::path& own) {
      std::error_code missing;
      const std::string name = own.filename();
      if (!has_text(name, ".so") || !fs::is_regular_file(own, missing)) return false;
      for (const fs::path& seen : elf::host_library_paths(name, system)) {
        const fs::path other = system.on_disk(seen);
        if (::access(other.c_str(), R_OK) != 0 || !fs::is_regular_file(other)) continue;
        if (elf::inspect(other).value_or(elf::Info()).soname != name) continue;
        return !std::ranges::includes(elf::exported_symbols(own), elf::exported_symbols(other));
      }
      return false;
    };
    if (baseline.find(folder) != nullptr && std::ranges::any_of(entries_of(prefix / folder), shadows))
      folders.push_back(folder);
  }
  return folders;
}

}  // namespace

std::vector<FileEntry> add_derived_files(const Store& store, Manifest& manifest, const fs::path& prefix,
                                         const fs::path& launcher, const os::Sysroot& system) {
  std::vector<FileEntry> written;
  manifest.launchers.clear();
  manifest.shadowing_dirs = find_shadowing_dirs(manifest.variants.front(), prefix, system);
  if (manifest.variants.size() > 1) {
    add_hwcaps_links(manifest, prefix);
    written.push_back(write_derived(prefix, layout::kLevelList, level_list(manifest)));
    // A copy: the installed package must outlive this bld.
    written.push_back(write_derived(prefix, kLevelChooser, os::read_file(launcher), 0755));
    add_launchers(manifest, prefix);
    // An earlier loader crashes on a filter.
    if (has_hwcaps_loader(manifest.input("host glibc"))) add_filters(manifest, prefix, written);
    add_program_folders(manifest, prefix, written);
  }
  constexpr size_t kFewDependencies = 20;
  std::vector<Manifest> dependencies;
  for (size_t i = 0; manifest.dependencies.size() > kFewDependencies && i < manifest.dependencies.size(); ++i) {
    const std::string& directory = manifest.dependencies[i].directory;
    auto found = directory.empty() ? std::nullopt : store.find(directory);
    if (found && found->root == manifest.root) dependencies.push_back(std::move(*found));
  }
  for (const auto& [path, text] : env::profile_files(manifest, manifest.root, dependencies)) {
    written.push_back(write_derived(prefix, path, text));
  }
  return written;
}

FileEntry derived_entry(const fs::path& path, std::string_view bytes, unsigned mode) {
  return {.path = path, .mode = mode, .size = bytes.size(), .sha256 = sha256(bytes)};
}

std::map<fs::path, fs::path> hwcaps_links(const Manifest& manifest) {
  std::map<fs::path, fs::path> links;
  for (const Artifact& artifact : manifest.variants) {
    if (&artifact == manifest.variants.data() || !find_level(artifact.level)->hwcaps || artifact.is_bound()) continue;
    for (const auto& folder : artifact.library_dirs) {
      const fs::path hwcaps = (fs::path(folder) / "glibc-hwcaps").lexically_normal();
      const fs::path target = os::absolute_path(variant_tree("/", artifact.level) / folder);
      links[hwcaps / artifact.level] = target.lexically_relative("/" / hwcaps);
    }
  }
  return links;
}

std::string level_list(const Manifest& manifest) {
  std::string levels = fmt::format("{}\n", layout::kLevelListFormat);
  for (size_t i = manifest.variants.size(); --i > 0;) {
    if (!manifest.variants[i].is_withheld()) levels += manifest.variants[i].level + "\n";
  }
  return levels;
}

fs::path baseline_program(const fs::path& program) {
  return program.parent_path() / ("." + program.filename().string() + layout::kBaselineSuffix);
}

}  // namespace bld::store
