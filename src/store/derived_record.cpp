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
    const std::string target = item.value("target", "");
    files.push_back({item.at("path"), target.empty() ? FileEntry::Type::kData : FileEntry::Type::kLink, item.at("mode"),
                     item.at("size"), item.at("sha256"), target});
  }
  return files;
}

}  // namespace bld::store
