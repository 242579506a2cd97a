#include "builder/mixing.hpp"

#include <fmt/format.h>

#include <list>

#include "audit/levels.hpp"
#include "builder/level_evidence.hpp"

namespace bld::builder {
namespace {

bool lacks_evidence(const Artifact& artifact) {
  return artifact.mixing.evidence.configuration.empty() && !artifact.is_withheld();
}

std::string question_of(const Artifact& artifact) { return "mixing by evidence " + artifact.key; }

// Its own sources are gone, but the record names the host's headers that it has read.
Mixing judge_again(const store::Store& store, platform::Platform& platform, const Manifest& installed,
                   const Artifact& artifact) {
  const os::TempDir scratch;
  const Artifact& baseline = installed.variants.front();
  HeaderProbe probe{.box = platform.box(),
                    .folder = scratch.path(),
                    .seen_folder = scratch.path(),
                    .baseline = baseline.level,
                    .level = artifact.level,
                    .flags = artifact.flags,
                    .on_host = [&](const fs::path& path) { return platform.sysroot().on_disk(path); }};
  const auto shown = [&](const Manifest& package) {
    const fs::path prefix = store::home_root(store, package.directory()) / package.directory();
    probe.box.mounts.push_back(sandbox::Mount::read_only(prefix));
    const fs::path tree = package.tree(prefix, artifact.level);
    return LevelTree{&package, &package.artifact_for(artifact.level), tree, tree};
  };
  const LevelTree own = shown(installed);
  std::list<Manifest> manifests;
  std::vector<LevelTree> dependencies;
  std::vector<Dependency> system;
  for (const Dependency& dependency : installed.dependencies) {
    if (dependency.directory.empty()) {
      system.push_back(dependency);
      platform.show_prefix(probe.box, dependency.system_prefix);
    } else if (auto found = store.find(dependency.directory)) {
      Manifest& package = manifests.emplace_back(std::move(*found));
      // It is taken as it will be once it is mended.
      const bool wrong = !wrong_mixing(store, platform, package).empty();
      for (size_t i = 1; wrong && i < package.variants.size(); ++i) package.variants[i].mixing.rule = Mixing::kBound;
      dependencies.push_back(shown(package));
    }
  }
  probe.box.mounts.push_back({sandbox::Mount::Kind::kWritable, scratch.path(), scratch.path()});
  std::vector<ReadSource> sources = all_headers(dependencies);
  for (const auto& read : artifact.reads) {
    if (read.first.starts_with('/') && audit::is_public_header(read.first)) sources.push_back({read.first, read.first});
  }
  LevelEvidence evidence;
  add_following_places(evidence, probe, own, dependencies, system, sources);
  if (evidence.offered.empty())
    evidence.offered = audit::differing_interface(baseline, store.prefix(installed), artifact, own.tree);
  return judge_mixing(evidence, own, dependencies, baseline.level);
}

}  // namespace

std::string known_wrong_mixing(platform::Platform& platform, const Manifest& manifest) {
  for (const Artifact& artifact : manifest.variants) {
    if (!lacks_evidence(artifact)) continue;
    if (auto known = platform.memo().find(question_of(artifact)); known && !known->empty()) return *known;
  }
  return "";
}

std::string wrong_mixing(const store::Store& store, platform::Platform& platform, const Manifest& installed) {
  for (const Artifact& artifact : installed.variants) {
    if (&artifact == installed.variants.data() || !lacks_evidence(artifact) ||
        platform.memo().find(question_of(artifact)))
      continue;
    const Mixing mixing = judge_again(store, platform, installed, artifact);
    const std::string reason =
        fmt::format("{} may meet code of another level, although {}", artifact.level, mixing.why);
    platform.memo().store(question_of(artifact), is_stricter(mixing, artifact.mixing) ? reason : "");
  }
  return installed.variants.size() > 1 ? known_wrong_mixing(platform, installed) : "";
}

}  // namespace bld::builder
