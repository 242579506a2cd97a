#include "report/sbom.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include "gpu/kind.hpp"

namespace bld::report {
namespace {

std::string percent_encoded(std::string_view text, std::string_view also_plain) {
  std::string encoded;
  for (const char c : text) {
    const bool plain = is_word_character(c, "-._~") || is_word_character(c, also_plain);
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

Json sbom_digest(const std::string& sha256) { return Json::array({{{"alg", "SHA-256"}, {"content", sha256}}}); }

void add_property(Json& component, const std::string& name, const std::string& value) {
  component["properties"].push_back({{"name", "bld:" + name}, {"value", value}});
}

Json sbom_component(const std::string& name, const std::string& version, const std::string& hash) {
  Json component = {{"type", "library"},
                    {"bom-ref", name + "/" + hash},
                    {"name", name},
                    {"version", version},
                    {"purl", "pkg:generic/" + percent_encoded(name, "") + "@" + percent_encoded(version, "")}};
  add_property(component, "hash", hash);
  return component;
}

Json describe_built(const Manifest& manifest, bool with_files) {
  Json component = sbom_component(manifest.name, manifest.version, manifest.hash);
  component["group"] = manifest.group;
  add_property(component, "arch", manifest.arch);
  if (!manifest.about.summary.empty()) component["description"] = manifest.about.summary;
  if (!manifest.compiler().empty()) add_property(component, "compiler", manifest.compiler());
  for (const Option& option : manifest.about.options) add_property(component, "option:" + option.name, option.value);
  for (const gpu::Kind* kind : gpu::kinds()) {
    for (const auto& arch : kind->own(manifest.gpu_archs)) add_property(component, kind->key + "_arch", arch);
  }
  for (const HashInput& input : manifest.inputs) {
    if (!input.label.starts_with("build dependency ")) continue;
    add_property(component, "build_dependency", words(input.label).back() + "/" + input.value);
  }
  for (const UsedSource& source : manifest.variants.front().sources) {
    Json reference = {{"type", "source-distribution"}, {"url", percent_encoded(source.url, ":/?#@!$&'()*+,;=%")}};
    if (is_sha256(source.sha256)) reference["hashes"] = sbom_digest(source.sha256);
    component["externalReferences"].push_back(std::move(reference));
  }
  for (const Artifact& artifact : manifest.variants) {
    add_property(component, "level", artifact.level);
    add_property(component, "flags:" + artifact.level, artifact.flags);
    for (const FileEntry& file : artifact.files) {
      if (!with_files || !file.is_file()) continue;
      const std::string path = manifest.tree("", artifact.level) / file.path;
      component["components"].push_back({{"type", "file"}, {"name", path}, {"hashes", sbom_digest(file.sha256)}});
    }
  }
  return component;
}

Json direct_needs(const Manifest& manifest) {
  Strings needs;
  for (const Dependency& dependency : manifest.dependencies) {
    if (contains(manifest.inputs, HashInput{"dependency " + dependency.name, dependency.hash})) {
      needs.push_back(dependency.name + "/" + dependency.hash);
    }
  }
  return {{"ref", manifest.name + "/" + manifest.hash}, {"dependsOn", needs}};
}

}  // namespace

Json make_sbom(const std::vector<Manifest>& packages, const std::map<std::string, Macros>& notes,
               const std::string& tool_version, bool with_files) {
  Json components = Json::array();
  Json dependencies = Json::array();
  for (const Dependency& dependency : packages.back().dependencies) {
    if (!dependency.directory.empty()) continue;
    components.push_back(sbom_component(dependency.name, dependency.version, dependency.hash));
    add_property(components.back(), "system_prefix", dependency.system_prefix);
  }
  for (const Manifest& manifest : packages) {
    if (&manifest != &packages.back()) components.push_back(describe_built(manifest, with_files));
    dependencies.push_back(direct_needs(manifest));
  }
  Json metadata = {{"component", describe_built(packages.back(), with_files)}};
  metadata["tools"]["components"].push_back({{"type", "application"}, {"name", "bld"}, {"version", tool_version}});
  Json document = {{"bomFormat", "CycloneDX"},
                   {"specVersion", "1.6"},
                   {"version", 1},
                   {"metadata", std::move(metadata)},
                   {"components", std::move(components)},
                   {"dependencies", std::move(dependencies)}};
  // A name-based UUID, of the digest of all the rest.
  const std::string hex = sha256(dump_json(document, -1));
  document["serialNumber"] = fmt::format("urn:uuid:{}-{}-5{}-8{}-{}", hex.substr(0, 8), hex.substr(8, 4),
                                         hex.substr(13, 3), hex.substr(17, 3), hex.substr(20, 12));
  const auto add_notes = [&](Json& component) {
    const auto own = notes.find(split(component["bom-ref"].get<std::string>(), '/').back());
    for (const auto& [name, value] : own == notes.end() ? Macros() : own->second) add_property(component, name, value);
  };
  add_notes(document["metadata"]["component"]);
  std::ranges::for_each(document["components"], add_notes);
  return document;
}

}  // namespace bld::report
