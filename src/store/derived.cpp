#include "store/derived.hpp"

#include <fmt/core.h>

#include "env/profile.hpp"
#include "isa/level_table.hpp"
#include "store/artifact.hpp"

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

void add_launchers(Manifest& manifest, const fs::path& prefix) {
  for (const FileEntry& file : manifest.variants.front().files) {
    if (file.type != FileEntry::Type::kProgram || (file.mode & 0100U) == 0) continue;
    const bool differs = std::ranges::any_of(manifest.variants, [&](const Artifact& artifact) {
      const FileEntry* twin = artifact.find(file.path);
      return twin != nullptr && twin->sha256 != file.sha256;
    });
    if (!differs) continue;
    fs::rename(prefix / file.path, baseline_program(prefix / file.path));
    os::link_or_copy(prefix / kLevelChooser, prefix / file.path);
    manifest.launchers.push_back(file.path);
  }
}

}  // namespace

std::vector<FileEntry> add_derived_files(Manifest& manifest, const fs::path& prefix, const fs::path& launcher) {
  std::vector<FileEntry> written;
  manifest.launchers.clear();
  if (manifest.variants.size() > 1) {
    add_hwcaps_links(manifest, prefix);
    written.push_back(write_derived(prefix, layout::kLevelList, level_list(manifest)));
    // A copy: the installed package must outlive this bld.
    written.push_back(write_derived(prefix, kLevelChooser, os::read_file(launcher), 0755));
    add_launchers(manifest, prefix);
  }
  for (const auto& [path, text] : env::profile_files(manifest, manifest.root)) {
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
    if (&artifact == manifest.variants.data() || !find_level(artifact.level)->hwcaps) continue;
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
  for (size_t i = manifest.variants.size(); --i > 0;) levels += manifest.variants[i].level + "\n";
  return levels;
}

fs::path baseline_program(const fs::path& program) {
  return program.parent_path() / ("." + program.filename().string() + layout::kBaselineSuffix);
}

}  // namespace bld::store
