#include "model/file_entry.hpp"

#include <nlohmann/json.hpp>

namespace bld {

NLOHMANN_JSON_SERIALIZE_ENUM(FileEntry::Type, {{FileEntry::Type::kData, "data"},
                                               {FileEntry::Type::kFolder, "folder"},
                                               {FileEntry::Type::kLink, "link"},
                                               {FileEntry::Type::kText, "text"},
                                               {FileEntry::Type::kProgram, "program"},
                                               {FileEntry::Type::kLibrary, "library"}})

// Fields that do not apply are left out: the file list is most of a manifest.
void to_json(Json& json, const FileEntry& file) {
  json = {{"path", file.path}, {"type", file.type}};
  if (file.type == FileEntry::Type::kLink) json["target"] = file.target;
  if (file.holds_root) json["holds_root"] = true;
  if (file.earlier_lines >= 0) json["earlier_lines"] = file.earlier_lines;
  if (!file.is_file()) return;
  json["mode"] = file.mode;
  json["size"] = file.size;
  json["sha256"] = file.sha256;
  if (!file.same_as.empty()) json["same_as"] = file.same_as;
}

void from_json(const Json& json, FileEntry& file) {
  json.at("path").get_to(file.path);
  json.at("type").get_to(file.type);
  if (file.type == FileEntry::Type::kLink) json.at("target").get_to(file.target);
  file.holds_root = json.value("holds_root", false);
  file.earlier_lines = json.value("earlier_lines", -1);
  if (!file.is_file()) return;
  json.at("mode").get_to(file.mode);
  json.at("size").get_to(file.size);
  json.at("sha256").get_to(file.sha256);
  file.same_as = json.value("same_as", "");
}

}  // namespace bld
