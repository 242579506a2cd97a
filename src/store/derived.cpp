#include "store/derived.hpp"

#include <fmt/core.h>

#include "base/level_table.hpp"
#include "env/profile.hpp"
#include "store/image.hpp"

namespace bld::store {
namespace {

void add_hwcaps_links(const Manifest& manifest, const fs::path& prefix) {
  for (const Image& image : manifest.variants) {
    if (&image == manifest.variants.data() || !find_level(image.level)->hwcaps) continue;
    for (const auto& folder : image.library_dirs) {
      const fs::path links = (fs::path(folder) / "glibc-hwcaps").lexically_normal();
      make_real_folders(prefix, links);
      if (os::is_present(prefix / links / image.level)) {
        throw Error::failure(fmt::format("the build installed {}/{} itself", links.string(), image.level))
            .hint("remove it in %install, or drop '## VECTORIZE'");
      }
      const fs::path target = os::absolute_path(variant_tree(prefix, image.level) / folder);
      fs::create_directory_symlink(target.lexically_relative(prefix / links), prefix / links / image.level);
    }
  }
}

void add_launchers(Manifest& manifest, const fs::path& prefix, const fs::path& launcher) {
  std::string levels = fmt::format("{}\n", layout::kLevelListFormat);
  for (size_t i = manifest.variants.size(); --i > 0;) levels += manifest.variants[i].level + "\n";
  make_real_folders(prefix, fs::path(layout::kLevelList).parent_path());
  os::write_file(prefix / layout::kLevelList, levels);
  // A copy: the installed package must outlive this bld.
  os::write_file(prefix / kLevelChooser, os::read_file(launcher), 0755);

  for (const FileEntry& file : manifest.variants.front().files) {
    if (file.type != FileEntry::Type::kProgram || (file.mode & 0100U) == 0) continue;
    const bool differs = std::any_of(manifest.variants.begin(), manifest.variants.end(), [&](const Image& image) {
      const FileEntry* twin = image.find(file.path);
      return twin != nullptr && twin->sha256 != file.sha256;
    });
    if (!differs) continue;
    fs::rename(prefix / file.path, baseline_program(prefix / file.path));
    os::link_or_copy(prefix / kLevelChooser, prefix / file.path);
    manifest.launchers.push_back(file.path);
  }
}

}  // namespace

void add_derived_files(Manifest& manifest, const fs::path& prefix, const fs::path& launcher) {
  manifest.launchers.clear();
  if (manifest.variants.size() > 1) {
    add_hwcaps_links(manifest, prefix);
    add_launchers(manifest, prefix, launcher);
  }
  for (const auto& [path, text] : env::profile_files(manifest, manifest.root)) {
    // A spec that writes one of these itself means it.
    if (manifest.variants.front().find(path) != nullptr) continue;
    make_real_folders(prefix, fs::path(path).parent_path());
    os::write_file(prefix / path, text);
  }
}

fs::path baseline_program(const fs::path& program) {
  return program.parent_path() / ("." + program.filename().string() + layout::kBaselineSuffix);
}

}  // namespace bld::store
