#include "model/manifest.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/stamps.hpp"
#include "gpu/kind.hpp"
#include "isa/level.hpp"
#include "model/inputs_json.hpp"

namespace bld {
namespace {

constexpr int kManifestFormat = 2;
// The levels of a package read nearly the same thousands of files, and every run parses its manifest. So a level's list
// leaves out what the level before it has, if it has all of that, and says so with a flag.
struct SharedList {
  const char* name;
  const char* flag;
  Reads Artifact::*reads;
};
constexpr std::array<SharedList, 2> kSharedLists{{{"reads", "inherits_reads", &Artifact::reads},
                                                  {"inherited_reads", "shares_inherited", &Artifact::inherited_reads}}};

std::string hash_with(HashInputs inputs, const Macros& more) {
  for (const auto& [label, value] : more) inputs.push_back({label, value});
  return hash_inputs(inputs);
}

// A refused build that was taken over also had its hashes replaced. It is known by having run no section of its own.
bool had_hashes_replaced(const Json& variant) {
  const Json seconds = variant.value("seconds", Json::object());
  const auto has_run = [&](const std::string& phase) { return seconds.contains(phase); };
  const bool was_resumed = has_run("audit") && std::ranges::none_of(words("prep build install post"), has_run) &&
                           !variant.value("files", Json::array()).empty();
  return was_resumed || variant.value("/lineage/history"_json_pointer, "").starts_with("restamped");
}

// Brings a manifest of format 1, which releases up to 0.1.0 wrote, to today's format.
void upgrade_format1(Json& manifest) {
  for (Json& variant : manifest.at("variants")) {
    variant["observed"] = variant.value("observed", false) ? "compilers" : "nothing";
    variant["has_replaced_hashes"] = had_hashes_replaced(variant);
    // Its record of reads has gaps, so it is no source for a restamp.
    if (variant.contains("lineage")) variant["lineage"]["recipe"] = "";
  }
}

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

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LevelEvidence, offered, shared, inside, record, linked, configuration,
                                                settings, named_in)

void to_json(Json& json, const Mixing& mixing) {
  json = {{"rule", mixing.rule}, {"why", mixing.why}};
  if (mixing.on_request) json["on_request"] = true;
  if (mixing.needs_machine) json["needs_machine"] = true;
  if (!mixing.evidence.configuration.empty()) json["evidence"] = mixing.evidence;
}

void from_json(const Json& json, Mixing& mixing) {
  mixing = {json.at("rule"), json.at("why"), json.value("on_request", false), json.value("needs_machine", false),
            json.value("evidence", LevelEvidence())};
}

NLOHMANN_JSON_SERIALIZE_ENUM(Observed, {{Observed::kNothing, "nothing"},
                                        {Observed::kCompilers, "compilers"},
                                        {Observed::kAll, "all"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tolerance, given, relative, absolute)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Lineage, recipe, against, hashes, content, obstacle, history)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EnvStep, verb, variable, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Option, name, usual, text, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(About, summary, url, license, description, options)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dependency, name, version, hash, directory, system_prefix)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Artifact, level, key, inputs, flags, padding, sandbox, network, check,
                                                check_memory, check_folder, sources, reads, inherited_reads, observed,
                                                has_replaced_hashes, earlier_names, files, root_files, library_dirs,
                                                kept, mixing, lineage, has_results, audit, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Manifest, name, group, version, full_version, revision, hash, arch,
                                                root, inputs, dependencies, env, auto_dependencies, bench, dispatches,
                                                host_libraries, toolfiles, variants, launchers, mixes_levels,
                                                shadowing_dirs, results, tolerance, about, post)

std::string Lineage::key() const { return hash_with({{"recipe", recipe}}, against); }

std::string hash_in(const std::string& name) { return name.substr(name.size() - std::min(name.size(), kHashLength)); }

// Without a digest there is only its key, which holds the hash.
std::string Artifact::files_state() const {
  return fmt::format("{} {}{}", lineage.content.empty() ? key : lineage.content, mixing.rule,
                     has_replaced_hashes ? " edited" : "");
}

const FileEntry* Artifact::find(std::string_view path) const {
  const auto entry = std::ranges::lower_bound(files, path, {}, &FileEntry::path);
  return entry != files.end() && entry->path == path ? &*entry : nullptr;
}

std::uint64_t Artifact::size() const {
  std::uint64_t total = 0;
  for (const FileEntry& file : files) total += file.size;
  return total;
}

const Machine& Manifest::machine() const { return parse_level(variants.at(0).level).machine; }

bool Manifest::loader_chooses() const { return bld::loader_chooses(variants.at(0).level, input("host glibc")); }

Strings Manifest::levels() const {
  Strings names;
  for (const Artifact& artifact : variants) {
    if (!artifact.mixing.needs_machine) names.push_back(artifact.level);
  }
  return names;
}

std::string Manifest::input(std::string_view label) const {
  const auto found = std::ranges::find(inputs, label, &HashInput::label);
  return found != inputs.end() ? found->value : "";
}

std::string Manifest::compiler() const {
  Strings all;
  for (const std::string variable : {"CC", "CXX", "FC"}) {
    // The input holds the program's name, and then what it printed for --version.
    const Strings said = words(input("compiler " + variable), " \n");
    if (said.empty()) continue;
    const auto version = std::find_if(said.begin() + 1, said.end(), [](const std::string& word) {
      return word[0] >= '0' && word[0] <= '9' && has_text(word, ".");
    });
    all.push_back(fs::path(said[0]).filename().string() + (version == said.end() ? "" : " " + split(*version, '-')[0]));
  }
  const auto gcc = std::ranges::find(dependencies, "gcc", &Dependency::name);
  if (gcc != dependencies.end() && input("compiler CC").empty())
    all.insert(all.begin(), "gcc " + replace_all(gcc->version, "-" + gcc->hash, ""));
  return join(all, ", ");
}

Strings Manifest::dependency_directories() const {
  return without(mapped(dependencies, &Dependency::directory), [](const auto& directory) { return directory.empty(); });
}

Strings Manifest::own_folders_in(std::string_view variable) const {
  constexpr std::string_view kOwnTree = "${BLD_PREFIX}/";
  Strings folders;
  for (const EnvStep& step : env) {
    if (step.variable == variable && step.value.starts_with(kOwnTree))
      folders.push_back(step.value.substr(kOwnTree.size()));
  }
  return folders;
}

std::string Manifest::grade() const {
  for (const char* weakest : {grade::kAssumed, grade::kTested}) {
    if (find_by(variants, weakest, [](const Artifact& artifact) { return artifact.audit.grade; })) return weakest;
  }
  return grade::kProved;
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

EarlierNames Manifest::earlier_names() const {
  EarlierNames all;
  for (const Artifact& artifact : variants) all.insert(artifact.earlier_names.begin(), artifact.earlier_names.end());
  // After an edit is undone, a name is its own successor. It stays on the record for the next edit.
  return without(all, [](const auto& entry) { return entry.first == entry.second; });
}

Macros Manifest::files_states() const {
  Macros states;
  for (const Artifact& artifact : variants) states[artifact.level] = artifact.files_state();
  return states;
}

std::string state_of_all_levels(const Macros& files_states) { return hash_with({}, files_states); }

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
  return a.observed == b.observed && a.files_state() == b.files_state() && std::ranges::all_of(a.reads, agrees) &&
         are_same_archives(a.sources, b.sources);
}

fs::path variant_tree(const fs::path& prefix, std::string_view level) { return prefix / layout::kVariants / level; }

std::string write_manifest(const Manifest& manifest) {
  Json json = manifest;
  json["format"] = kManifestFormat;
  for (const gpu::Kind* kind : gpu::kinds()) json[kind->list_key()] = kind->own(manifest.gpu_archs);
  for (size_t i = 1; i < manifest.variants.size(); ++i) {
    for (const auto& [name, flag, reads] : kSharedLists) {
      const Reads& before = manifest.variants[i - 1].*reads;
      // The files of the dependencies are those of each level's own.
      const auto is_shared = [](const auto& read) { return !read.first.starts_with("files "); };
      const auto is_there = [&, &own = manifest.variants[i].*reads](const auto& read) {
        return !is_shared(read) || (own.contains(read.first) && own.at(read.first) == read.second);
      };
      if (before.empty() || !std::ranges::all_of(before, is_there)) continue;
      for (const auto& read : before) {
        if (is_shared(read)) json["variants"][i][name].erase(read.first);
      }
      json["variants"][i][flag] = true;
    }
  }
  return dump_json(std::move(json), 1);
}

Manifest read_manifest(std::string_view text, const std::string& origin) {
  const auto damaged = [&](std::string_view reason) {
    return Error::failure("the manifest is damaged: {}", reason).at({origin});
  };
  try {
    Json json = parse_stored_json(text, origin, kManifestFormat);
    if (json["format"] == 1) upgrade_format1(json);
    auto manifest = json.get<Manifest>();
    for (const gpu::Kind* kind : gpu::kinds()) append(manifest.gpu_archs, json.value(kind->list_key(), Strings()));
    for (size_t i = 1; i < manifest.variants.size(); ++i) {
      for (const auto& [name, flag, reads] : kSharedLists) {
        if (!json.at("variants").at(i).value(flag, false)) continue;
        const auto is_own = [](const auto& read) { return read.first.starts_with("files "); };
        (manifest.variants[i].*reads).merge(without(manifest.variants[i - 1].*reads, is_own));
      }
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
