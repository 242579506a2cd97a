#include "store/derived_record.hpp"

#include <nlohmann/json.hpp>

#include "env/profile.hpp"
#include "store/derived.hpp"

namespace bld::store {
namespace {

constexpr const char* kDerivedField = "derived";

// The first release kept no record, and wrote the manifest last. A file that has not been touched since is taken as it
// is, and so is the lack of one in an untouched folder. The rest is held against what this release derives.
std::vector<FileEntry> guess_derived_files(const Manifest& manifest, const fs::path& prefix) {
  const auto installed = fs::last_write_time(prefix / kManifestFile);
  const auto is_touched = [&](fs::path path) {
    while (!fs::exists(path)) path = path.parent_path();
    return fs::last_write_time(path) > installed;
  };
  std::vector<FileEntry> files;
  for (const auto& [path, text] : env::profile_files(manifest, manifest.root)) {
    if (is_touched(prefix / path)) files.push_back(derived_entry(path, text));
  }
  for (const fs::path folder : {"etc/profile.d", "etc/scram.d", "etc/modulefiles"}) {
    for (const auto& name : fs::is_directory(prefix / folder) ? os::list_tree(prefix / folder) : Strings{}) {
      const fs::path path = folder / name;
      if (!fs::is_regular_file(fs::symlink_status(prefix / path)) || is_touched(prefix / path)) continue;
      files.push_back({.path = path, .mode = 0644});
    }
  }
  return files;
}

}  // namespace

std::string manifest_with_record(const Manifest& manifest, const std::vector<FileEntry>& derived) {
  Json json = parse_json(write_manifest(manifest), "");
  Json& record = json[kDerivedField] = Json::array();
  for (const FileEntry& file : derived) {
    record.push_back({{"path", file.path}, {"mode", file.mode}, {"size", file.size}, {"sha256", file.sha256}});
  }
  return dump_json(std::move(json), 1);
}

std::vector<FileEntry> expected_derived_files(const Manifest& manifest, const fs::path& prefix) {
  const Json json = parse_json(os::read_file(prefix / kManifestFile), prefix / kManifestFile);
  if (!json.contains(kDerivedField)) return guess_derived_files(manifest, prefix);
  std::vector<FileEntry> files;
  for (const Json& item : json.at(kDerivedField)) {
    FileEntry& file = files.emplace_back();
    item.at("path").get_to(file.path);
    item.at("mode").get_to(file.mode);
    item.at("size").get_to(file.size);
    item.at("sha256").get_to(file.sha256);
  }
  return files;
}

}  // namespace bld::store
