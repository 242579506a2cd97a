#include "store/derived.hpp"
#include <nlohmann/json.hpp>
#include "elf/host_libraries.hpp"
#include "elf/info.hpp"
#include "elf/sections.hpp"
#include "env/script.hpp"
#include "store/artifact.hpp"

namespace bld::store {
namespace {

FileEntry derived_entry(const fs::path& path, std::string_view bytes, unsigned mode) {
  return {.path = path, .mode = mode, .size = bytes.size(), .sha256 = sha256(bytes)};
}

FileEntry write_derived(const fs::path& prefix, const fs::path& path, std::string_view bytes, unsigned mode = 0644) {
  make_real_folders(prefix, path.parent_path());
  os::write_file(prefix / path, bytes, mode);
  return derived_entry(path, bytes, mode);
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
        if (!os::is_readable_file(other) || elf::inspect(other).value_or(elf::Info()).soname != name) continue;
        return !std::ranges::includes(elf::exported_symbols(own), elf::exported_symbols(other));
      }
      return false;
    };
    if (baseline.find(folder) != nullptr && std::ranges::any_of(entries_of(prefix / folder), shadows))
      folders.push_back(folder);
  }
  return folders;
}

constexpr const char* kDerivedField = "derived";

}  // namespace

std::vector<FileEntry> add_derived_files(const Store& store, Manifest& manifest, const fs::path& prefix,
                                         const fs::path& launcher, const os::Sysroot& system) {
  std::vector<FileEntry> written;
  manifest.launchers.clear();
  manifest.shadowing_dirs = find_shadowing_dirs(manifest.variants.front(), prefix, system);
  if (manifest.variants.size() > 1) written = add_level_choice(manifest, prefix, launcher);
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

std::string manifest_with_record(const Manifest& manifest, const std::vector<FileEntry>& derived) {
  Json json = parse_json(write_manifest(manifest), "");
  Json& record = json[kDerivedField] = Json::array();
  for (const FileEntry& file : derived) {
    record.push_back({{"path", file.path}, {"mode", file.mode}, {"size", file.size}, {"sha256", file.sha256}});
    if (!file.is_file()) record.back()["target"] = file.target;
  }
  return dump_json(std::move(json), 1);
}

std::vector<FileEntry> expected_derived_files(const fs::path& prefix) {
  const Json json = parse_json(os::read_file(prefix / kManifestFile), prefix / kManifestFile);

  std::vector<FileEntry> files;
  for (const Json& item : json.value(kDerivedField, Json::array())) {
    const std::string target = item.value("target", "");
    files.push_back({item.at("path"), target.empty() ? FileEntry::Type::kData : FileEntry::Type::kLink, item.at("mode"),
                     item.at("size"), item.at("sha256"), target});
  }
  return files;
}

}  // namespace bld::store
