#include "store/derived_record.hpp"

#include <nlohmann/json.hpp>

namespace bld::store {
namespace {

constexpr const char* kDerivedField = "derived";

}  // namespace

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
    FileEntry& file = files.emplace_back();
    item.at("path").get_to(file.path);
    item.at("mode").get_to(file.mode);
    item.at("size").get_to(file.size);
    item.at("sha256").get_to(file.sha256);
    file.target = item.value("target", "");
    if (!file.target.empty()) file.type = FileEntry::Type::kLink;
  }
  return files;
}

}  // namespace bld::store
