#include "model/manifest.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "isa/level_table.hpp"
#include "model/inputs_json.hpp"

namespace bld {
namespace {

constexpr int kManifestFormat = 1;
// The levels of a package read nearly the same thousands of files, and every run parses its manifest.
constexpr const char* kInheritsReads = "inherits_reads";

}  // namespace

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
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Mixing, rule, why)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tolerance, given, relative, absolute)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Lineage, recipe, against, hashes, content, obstacle, own_reads, history)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EnvStep, verb, variable, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dependency, name, version, hash, directory, system_prefix)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Artifact, level, key, inputs, flags, padding, sandbox, network, check,
                                                check_memory, check_folder, sources, reads, observed, files, root_files,
                                                library_dirs, kept, mixing, lineage, has_results, audit, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Manifest, name, group, version, full_version, revision, hash, arch,
                                                root, inputs, dependencies, cuda_archs, env, auto_dependencies, bench,
                                                dispatches, host_libraries, toolfiles, variants, launchers,
                                                mixes_levels, shadowing_dirs, results, tolerance)

std::string Lineage::key() const {
  HashInputs inputs{{"recipe", recipe}};
  for (const auto& [name, digest] : against) inputs.push_back({name, digest});
  return hash_inputs(inputs);
}

const FileEntry* Artifact::find(std::string_view path) const {
  const auto entry = std::lower_bound(files.begin(), files.end(), path,
                                      [](const FileEntry& file, std::string_view name) { return file.path < name; });
  return entry != files.end() && entry->path == path ? &*entry : nullptr;
}

std::uint64_t Artifact::size() const {
  std::uint64_t total = 0;
  for (const FileEntry& file : files) total += file.size;
  return total;
}

Strings Manifest::levels() const {
  Strings names;
  for (const Artifact& artifact : variants) names.push_back(artifact.level);
  return names;
}

std::string Manifest::input(std::string_view label) const {
  const auto found = std::ranges::find(inputs, label, &HashInput::label);
  return found != inputs.end() ? found->value : "";
}

const Artifact* Manifest::find(std::string_view level) const {
  for (const Artifact& artifact : variants) {
    if (artifact.level == level) return &artifact;
  }
  return nullptr;
}

const Artifact& Manifest::artifact_for(std::string_view level) const {
  const Artifact* artifact = find(level);
  return artifact != nullptr && !artifact->is_withheld() ? *artifact : variants.at(0);
}

Strings Manifest::kept() const {
  Strings all;
  for (const Artifact& artifact : variants) {
    for (const auto& directory : artifact.kept) add_unique(all, directory);
  }
  return all;
}

fs::path Manifest::tree(const fs::path& prefix, std::string_view level) const {
  return &artifact_for(level) == variants.data() ? prefix : variant_tree(prefix, level);
}

bool are_same_archives(const std::vector<UsedSource>& a, const std::vector<UsedSource>& b) {
  return std::ranges::equal(a, b, {}, &UsedSource::sha256, &UsedSource::sha256);
}

bool is_from_same_inputs(const Artifact& a, const Artifact& b) {
  const auto agrees = [&](const auto& read) {
    const auto other = b.reads.find(read.first);
    return other == b.reads.end() || states_agree(read.second, other->second);
  };
  return a.observed == b.observed && std::ranges::all_of(a.reads, agrees) && are_same_archives(a.sources, b.sources);
}

fs::path variant_tree(const fs::path& prefix, std::string_view level) { return prefix / layout::kVariants / level; }

std::string write_manifest(const Manifest& manifest) {
  Json json = manifest;
  json["format"] = kManifestFormat;
  for (size_t i = 1; i < manifest.variants.size(); ++i) {
    const Reads& before = manifest.variants[i - 1].reads;
    if (before.empty() || !std::ranges::includes(manifest.variants[i].reads, before)) continue;
    for (const auto& read : before) json["variants"][i]["reads"].erase(read.first);
    json["variants"][i][kInheritsReads] = true;
  }
  return dump_json(std::move(json), 1);
}

Manifest read_manifest(std::string_view text, const std::string& origin) {
  const auto damaged = [&](std::string_view reason) {
    return Error::failure(fmt::format("the manifest is damaged: {}", reason)).at({origin});
  };
  try {
    const Json json = parse_stored_json(text, origin, kManifestFormat);
    auto manifest = json.get<Manifest>();
    for (size_t i = 1; i < manifest.variants.size(); ++i) {
      if (!json.at("variants").at(i).value(kInheritsReads, false)) continue;
      Reads& reads = manifest.variants[i].reads;
      Reads more = std::exchange(reads, manifest.variants[i - 1].reads);
      reads.merge(more);
    }
    if (manifest.name.empty() || manifest.variants.empty()) throw damaged("it names no package or no variant");
    for (const Artifact& artifact : manifest.variants) {
      if (find_level(artifact.level) == nullptr) throw damaged("unknown level '" + artifact.level + "'");
    }
    return manifest;
  } catch (const Json::exception& error) {
    throw damaged(error.what());
  }
}

}  // namespace bld
