#include <fmt/format.h>

#include "engine/round.hpp"
#include "relocate/relocate.hpp"
#include "store/verify.hpp"

namespace bld::engine {
namespace {

// Within a root, the two prefixes share their files by hard links. Another root is only read.
store::StagedArtifact copy_of(const Manifest& earlier, const std::string& level, const fs::path& root,
                              const fs::path& scratch) {
  const bool is_local = store::is_installed_for(earlier, root);
  store::StagedArtifact staged = store::extract_artifact(store::Store(earlier.root), earlier, *earlier.find(level),
                                                         scratch / level, is_local ? os::link_or_copy : os::copy_tree);
  if (!is_local) relocate::move(staged.artifact, staged.tree(), staged.root_files(), earlier, root);
  return staged;
}

void write_log(const store::Store& store, const Package& package, const std::string& earlier_hash,
               const Artifact& artifact) {
  const auto log = os::read_if_exists(store.log_folder(package.name) / earlier_hash / (artifact.level + ".log"));
  os::write_file(builder::log_file(store, package, artifact.level),
                 fmt::format("bld: {}\n{}", artifact.lineage.history, log.value_or("")));
}

std::optional<std::vector<builder::Arrival>> take_each(Run& run, const Package& package,
                                                       const reuse::Decision& decision, const fs::path& scratch) {
  std::vector<builder::Arrival> arrivals;
  for (size_t i = 0; i < decision.variants.size(); ++i) {
    const auto& [action, reason, offer] = decision.variants[i];
    if (action != reuse::Action::kDownload && action != reuse::Action::kRestamp) continue;
    std::optional<store::StagedArtifact> staged =
        decision.earlier ? copy_of(*decision.earlier, package.variants[i].level, run.store.root(), scratch)
                         : run.offers.fetch(offer);
    if (!staged) return std::nullopt;
    const Manifest& origin = decision.earlier ? *decision.earlier : run.offers.entry(offer).manifest;
    if (action == reuse::Action::kRestamp) {
      staged->artifact = reuse::restamped(std::move(staged->artifact), run.plan, package, decision.expected[i]);
      staged->artifact.lineage.history = reason;
      write_log(run.store, package, origin.hash, staged->artifact);
    }
    arrivals.push_back(
        builder::Arrival::of(action == reuse::Action::kRestamp ? decision.expected[i].manifest : origin, *staged));
  }
  return arrivals;
}

}  // namespace

std::optional<std::vector<builder::Arrival>> take(Run& run, const Package& package, const reuse::Decision& decision,
                                                  const fs::path& scratch) {
  if (!decision.earlier) return take_each(run, package, decision, scratch);
  const Manifest& earlier = *decision.earlier;
  std::string problem = fmt::format("the files of {:.8} changed while they were copied", earlier.hash);
  try {
    const fs::path manifest = earlier.root / earlier.directory() / store::kManifestFile;
    auto arrivals = take_each(run, package, decision, scratch);
    // Our lock keeps builds of this root away, and an upstream root knows nothing of it.
    if (store::is_installed_for(earlier, run.store.root()) ||
        (read_manifest(os::read_file(manifest), manifest).files_states() == earlier.files_states() &&
         store::verify_own_files(store::Store(earlier.root), earlier.directory()).empty()))
      return arrivals;
  } catch (const Error& error) {
    problem = error.what();
  } catch (const std::system_error& error) {
    problem = error.what();
  }
  os::remove_tree(scratch);
  run.resolver.refuse(earlier, problem);
  return std::nullopt;
}

}  // namespace bld::engine
