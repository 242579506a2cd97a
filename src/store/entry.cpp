#include "store/entry.hpp"
#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace bld::store {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostNeed, library, versions, folders)

namespace {

constexpr int kEntryFormat = 1;

Error damaged_entry(std::string_view reason, const std::string& origin) {
  return Error::failure("the entry is damaged: {}", reason).at({origin});
}

void check_entry_paths(const Entry& entry, const std::string& origin) {
  const auto check = [&](const std::string& path) {
    const Strings parts = split(path, '/');
    if (contains(parts, "") || contains(parts, ".") || contains(parts, "..") || contains(path, '\0')) {
      throw damaged_entry(fmt::format("'{}' is no path below the root", path), origin);
    }
  };
  check(entry.manifest.directory());
  check(entry.archive_name());
  check(entry.artifact().padding);
  for (const auto& [name, successor] : entry.artifact().earlier_names) {
    check(name);
    if (fs::path(name).parent_path() != fs::path(successor).parent_path() || split(name, '/').size() != 4)
      throw damaged_entry(fmt::format("'{}' is no earlier name of {}", name, successor), origin);
    check(successor);
  }
  for (const auto* files : {&entry.artifact().files, &entry.artifact().root_files}) {
    for (const FileEntry& file : *files) check(file.path);
  }
}

Json entry_json(const Entry& entry) {
  return {{"format", kEntryFormat},
          {"sha256", entry.sha256},
          {"size", entry.size},
          {"needs", entry.needs},
          {"manifest", parse_json(write_manifest(entry.manifest), "")}};
}

Entry entry_from(const Json& json, const std::string& origin) {
  Entry entry{read_manifest(dump_json(json.at("manifest"), -1), origin), json.at("sha256"), json.at("size"),
              json.at("needs")};
  if (entry.manifest.variants.size() != 1) throw damaged_entry("it has several variants", origin);
  check_entry_paths(entry, origin);
  return entry;
}

}  // namespace

std::string write_entry(const Entry& entry) { return dump_json(entry_json(entry), -1); }

Entry read_entry(std::string_view text, const std::string& origin) {
  try {
    return entry_from(parse_stored_json(text, origin, kEntryFormat), origin);
  } catch (const Json::exception& error) {
    throw damaged_entry(error.what(), origin);
  }
}

std::string write_bundle_index(const BundleIndex& index) {
  Json json{{"format", kEntryFormat},
            {"targets", index.targets},
            {"example", index.example},
            {"launcher_sha256", index.launcher_sha256}};
  if (!index.release.empty()) json["release"] = index.release;
  if (!index.deployed.empty()) json.update({{"over", index.over}, {"deployed", index.deployed}});
  json["entries"] = mapped<Json>(index.entries, entry_json);
  return dump_json(std::move(json), -1);
}

BundleIndex read_bundle_index(std::string_view text, const std::string& origin) {
  try {
    const Json json = parse_stored_json(text, origin, kEntryFormat);
    BundleIndex index{json.at("targets"),        json.at("example"),    json.at("launcher_sha256"), {},
                      json.value("release", ""), json.value("over", "")};
    index.deployed = json.value("deployed", index.deployed);
    for (const Json& entry : json.at("entries")) index.entries.push_back(entry_from(entry, origin));
    return index;
  } catch (const Json::exception& error) {
    throw damaged_entry(error.what(), origin);
  }
}

}  // namespace bld::store
