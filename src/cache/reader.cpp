#include "cache/reader.hpp"

#include <fmt/format.h>

#include "cache/keys.hpp"
#include "store/entry.hpp"

namespace bld::cache {

Reader::Reader(const Settings& settings, Warn warn) : warn_(std::move(warn)) {
  for (const auto& text : settings.caches) {
    Location cache(text);
    if (cache.is_folder() ? cache.may_exist() : !settings.offline) caches_.push_back(std::move(cache));
  }
  for (const auto& file : settings.trust) trusted_.push_back(read_public_key(file));
}

std::optional<std::string> Reader::get_manifest(const Location& cache, const Search& search) {
  using Outcome = fetch::Transfer::Outcome;
  if (const std::lock_guard lock(mutex_); down_.contains(&cache)) return std::nullopt;
  const os::TempDir scratch;
  const auto transfer = cache.get((search.by_lineage ? lineage_path : manifest_path)(search.package, search.key),
                                  scratch / "manifest", kLargestManifest);
  if (transfer.ok()) return os::read_file(scratch / "manifest");
  if (transfer.outcome == Outcome::kMissing) return std::nullopt;

  // An HTTP error may be about one file.
  const std::lock_guard lock(mutex_);
  if (transfer.outcome != Outcome::kFailed) down_.insert(&cache);
  const std::string text = fmt::format("cannot read the cache {}: {}", cache.name(), transfer.problem);
  if (told_.insert(transfer.outcome == Outcome::kFailed ? text : cache.name()).second) warn_("", "", text);
  return std::nullopt;
}

std::pair<const Location*, store::BundleIndex> Reader::find_release(const std::string& name) const {
  Error error = Error::failure("no cache gives the release {}", name);
  const os::TempDir scratch;
  for (const Location& cache : caches_) {
    try {
      const auto transfer = cache.get(release_path(name), scratch / "release", kLargestManifest);
      if (!transfer.ok())
        throw Error::failure(transfer.outcome == fetch::Transfer::Outcome::kMissing ? "it is not there"
                                                                                    : transfer.problem);
      return {&cache,
              store::read_bundle_index(verified_text(os::read_file(scratch / "release"), trusted_), cache.name())};
    } catch (const Error& problem) {
      error = error.note(cache.name() + ": " + problem.what());
    }
  }
  throw error.hint("name the cache with --cache, and its publisher's key with --trust");
}

void Reader::refuse(Search& search, const Error& error) {
  search.hit.reset();
  search.refusal = fmt::format("the entry in the cache {} is refused: {}", name(search), error.what());
  if (search.by_lineage) return;
  warn_(search.package, search.level, search.refusal + (error.hint().empty() ? "" : "\nhint: " + error.hint()));
}

void Reader::find(Search& search, const std::function<void(const store::Entry&)>& accept) {
  while (!search.hit && search.asked < caches_.size()) {
    const Location& cache = caches_[search.asked++];
    const auto text = get_manifest(cache, search);
    if (!text) continue;
    try {
      store::Entry entry = store::read_entry(verified_text(*text, trusted_), cache.name());
      // The signature does not cover the file's name.
      const Artifact& artifact = entry.artifact();
      if ((search.by_lineage ? artifact.lineage.key() : artifact.key) != search.key || artifact.level != search.level) {
        throw Error::failure("it is signed for another variant");
      }
      if (entry.manifest.image().empty()) store::check_host(entry);
      accept(entry);
      search.hit = std::move(entry);
    } catch (const Error& error) {
      refuse(search, error);
    }
  }
}

std::optional<store::StagedArtifact> Reader::download(Search& search, const fs::path& folder, const fs::path& root) {
  const store::Entry& entry = search.hit.value();
  try {
    const os::TempDir scratch(folder.parent_path());
    const auto transfer = caches_[search.asked - 1].get(archive_path(entry), scratch / "archive", entry.size);
    if (!transfer.ok()) throw Error::failure("cannot download its archive: " + transfer.problem);
    return store::unpack_artifact(entry, scratch / "archive", folder, root);
  } catch (const Error& error) {
    refuse(search, error);
  } catch (const fs::filesystem_error& error) {
    refuse(search, Error::failure(error.what()));
  }
  os::remove_tree(folder);
  return std::nullopt;
}

}  // namespace bld::cache
