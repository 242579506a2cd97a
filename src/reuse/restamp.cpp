// The search for an earlier build that was told the same as the planned one, but for the hashes.

#include <fmt/format.h>

#include "isa/cpu.hpp"
#include "relocate/relocate.hpp"
#include "reuse/resolver.hpp"
#include "store/verify.hpp"

namespace bld::reuse {
namespace {

constexpr size_t kMostEarlierBuilds = 16;

// The manifests of a package's builds in the root and the upstream roots, the latest first.
std::vector<fs::path> earlier_builds(const store::Store& store, const Plan& plan, const Package& package) {
  std::vector<fs::path> roots{store.root()};
  for (const store::Store& upstream : store.upstreams()) roots.push_back(upstream.root());
  std::vector<fs::path> manifests;
  for (const fs::path& root : roots) {
    std::multimap<fs::file_time_type, fs::path, std::greater<>> by_time;
    for (const fs::path& prefix : store::entries_of(root / plan.directory(package).parent_path())) {
      std::error_code missing;
      const auto time = fs::last_write_time(prefix / store::kManifestFile, missing);
      if (!missing && !fs::is_symlink(prefix)) by_time.emplace(time, prefix / store::kManifestFile);
    }
    if (by_time.size() > kMostEarlierBuilds)
      by_time.erase(std::next(by_time.begin(), kMostEarlierBuilds), by_time.end());
    for (const auto& entry : by_time) manifests.push_back(entry.second);
  }
  return manifests;
}

// Why a build would not be told what that one was, or nothing.
std::string difference(const Artifact& artifact, const Lineage& now) {
  const Lineage& earlier = artifact.lineage;
  if (now.recipe.empty()) return now.obstacle;
  if (artifact.observed != Observed::kAll) return "an earlier release of bld has built it";
  if (earlier.recipe.empty() && !earlier.obstacle.empty()) return earlier.obstacle;
  if (earlier.recipe != now.recipe) return "its scripts, sources or settings have changed";
  Strings names;
  for (const auto& [name, digest] : now.against) {
    if (!earlier.against.contains(name) || earlier.against.at(name) != digest) names.push_back(name);
  }
  if (!names.empty()) return "the files of " + some_of(names) + " have changed";
  if (earlier.against != now.against) return "it has fewer dependencies";
  if (artifact.mixing.needs_machine && isa::can_run(artifact.level)) return "it lacks a level that can be built here";
  if (artifact.check == "skipped" && isa::can_run(artifact.level)) return "its %check was skipped, and can run here";
  return earlier.hashes != now.hashes ? earlier.obstacle : "";
}

// Gathers what the levels of a restamped package would be, to hold their names against the root.
Manifest as_restamped(const std::vector<const Artifact*>& variants, const Plan& plan, const Package& package,
                      const Decision& decision) {
  Manifest manifest;
  for (size_t i = 0; i < variants.size(); ++i) {
    const Artifact& from = *variants[i];
    manifest.variants.push_back(restamped(
        {.level = from.level, .earlier_names = from.earlier_names, .mixing = from.mixing, .lineage = from.lineage},
        plan, package, decision.expected[i]));
  }
  return manifest;
}

}  // namespace

Artifact restamped(Artifact earlier, const Plan& plan, const Package& package, const builder::Expectation& expected) {
  const auto planned = [&](const std::string& directory) {
    return plan.directory(plan.at(store::package_of(directory)));
  };
  std::erase_if(earlier.earlier_names, [&](const auto& entry) { return !plan.find(store::package_of(entry.first)); });
  for (auto& [name, successor] : earlier.earlier_names) successor = planned(name);
  for (const auto& [name, hash] : earlier.lineage.hashes) {
    const std::string now = plan.directory(plan.at(name));
    if (const std::string then = replace_all(now, plan.at(name).hash, hash); then != now)
      earlier.earlier_names[then] = now;
  }
  for (std::string& directory : earlier.kept) directory = planned(directory);
  const Variant& variant = package.variant_for(earlier.level);
  earlier.key = variant.key;
  earlier.inputs = variant.inputs;
  earlier.inherited_reads = expected.inherited_reads;
  return earlier;
}

bool Resolver::has_earlier_builds(const Package& package) const {
  return !earlier_builds(store_, plan_, package).empty();
}

void Resolver::refuse(const Manifest& earlier, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  refused_[earlier.root / earlier.directory()] = reason;
}

std::string Resolver::obstacle_in(const Manifest& earlier, const Package& package, const Decision& decision) {
  std::vector<const Artifact*> variants;
  for (size_t i = 0; i < package.variants.size(); ++i) {
    const Artifact* artifact = variants.emplace_back(earlier.find(package.variants[i].level));
    if (artifact == nullptr) return "its earlier build lacks " + package.variants[i].level;
    if (std::string reason = difference(*artifact, decision.expected[i].lineage); !reason.empty()) return reason;
    const Strings unmovable = relocate::unmovable_files(*artifact);
    if (!unmovable.empty() && !store::is_installed_for(earlier, store_.root()))
      return "a move from " + earlier.root + " cannot mend " + some_of(unmovable);
  }
  if (std::string reason = witness_.objection(earlier, package, Witness::Scope::kOwnReads); !reason.empty())
    return reason;
  const Manifest next = as_restamped(variants, plan_, package, decision);
  if (std::string reason = witness_.objection(next.earlier_names(), store_, package, next.files_states());
      !reason.empty())
    return reason;
  if (!store::verify_own_files(store::Store(earlier.root), earlier.directory()).empty())
    return fmt::format("the files of {:.8} are not as they were installed", earlier.hash);
  const std::lock_guard lock(mutex_);
  const auto refused = refused_.find(earlier.root / earlier.directory());
  return refused != refused_.end() ? refused->second : "";
}

// Returns why an entry was of no use, if there was one.
std::string Resolver::restamp_from_caches(const Package& package, Decision& decision) {
  std::vector<VariantDecision> taken;
  std::vector<const Artifact*> variants;
  std::string reason;
  for (size_t i = 0; i < package.variants.size(); ++i) {
    const Lineage& lineage = decision.expected[i].lineage;
    const auto accept = [&](const store::Entry& entry) {
      reason = difference(entry.artifact(), lineage);
      if (reason.empty()) reason = witness_.objection(entry.manifest, package, Witness::Scope::kOwnReads);
      if (!reason.empty()) throw Error::failure(reason);
      relocate::check_move(entry.manifest, entry.artifact(), store_.root(), false);
    };
    const cache::Search& search = offers_->find({package.name, package.variants[i].level, lineage.key(), true}, accept);
    // The planned variant itself was asked for under its own name, and has been refused there.
    if (!search.hit || search.hit->artifact().key == package.variants[i].key) return reason;
    variants.push_back(&search.hit->artifact());
    taken.push_back({Action::kRestamp,
                     fmt::format("restamped from {:.8} in {}", search.hit->manifest.hash, offers_->place(search.key)),
                     search.key});
  }
  const Manifest next = as_restamped(variants, plan_, package, decision);
  reason = witness_.objection(next.earlier_names(), store_, package, next.files_states());
  if (reason.empty()) decision.variants = std::move(taken);
  return reason;
}

void Resolver::try_restamp(const Package& package, const Expect& expect, Decision& decision) {
  const std::vector<fs::path> files = earlier_builds(store_, plan_, package);
  if ((files.empty() && offers_ == nullptr) || (decision.expected = expect()).empty()) return;
  const std::string wanted = decision.expected[0].lineage.key();
  for (const fs::path& file : files) {
    Manifest earlier;
    try {
      earlier = read_manifest(os::read_file(file), file);
    } catch (const Error&) {
      continue;  // it is damaged, or has just been removed
    }
    std::error_code gone;
    if (!fs::equivalent(earlier.root / earlier.directory() / store::kManifestFile, file, gone)) continue;
    const std::string obstacle = obstacle_in(earlier, package, decision);
    if (obstacle.empty()) {
      const std::string place = store::is_installed_for(earlier, store_.root()) ? "this root" : earlier.root;
      decision.variants.assign(package.variants.size(),
                               {Action::kRestamp, fmt::format("restamped from {:.8} in {}", earlier.hash, place)});
      decision.earlier = std::move(earlier);
      break;
    }
    // The latest build is the one that a user thinks of, unless another has come closer.
    if (decision.not_restamped.empty() || earlier.variants[0].lineage.key() == wanted)
      decision.not_restamped = obstacle;
  }
  if (!decision.earlier && offers_ != nullptr && !decision.expected[0].lineage.recipe.empty()) {
    if (const std::string reason = restamp_from_caches(package, decision); !reason.empty())
      decision.not_restamped = reason;
  }
  decision.sum_up();
  if (decision.action == Action::kRestamp) decision.not_restamped.clear();
}

}  // namespace bld::reuse
