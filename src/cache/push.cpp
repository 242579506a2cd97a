#include "cache/push.hpp"

#include "cache/keys.hpp"
#include "cache/location.hpp"
#include "cache/publish.hpp"
#include "store/artifact_archive.hpp"

namespace bld::cache {
namespace {

// The size of the archive, if the cache has this variant from this key, and whole. So a second push mends an entry.
std::optional<std::uint64_t> size_if_there(const Location& cache, const SigningKey& key, const std::string& path,
                                           const Artifact& artifact, const fs::path& scratch) {
  if (!cache.get(path, scratch, kLargestManifest).ok()) return std::nullopt;
  try {
    const store::Entry entry = store::read_entry(verified_text(os::read_file(scratch), {key.public_key()}), path);
    const Artifact& there = entry.artifact();
    if (there.key != artifact.key || (there.sandbox == "none" && artifact.sandbox != "none") ||
        !is_from_same_inputs(there, artifact) || !cache.get(archive_path(entry), scratch, entry.size).ok()) {
      return std::nullopt;
    }
    store::check_archive(entry, scratch);
    return entry.size;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

PushResult push(const Settings& settings, const store::Store& store, const std::vector<Manifest>& packages,
                const PushRequest& request) {
  if (settings.caches.empty()) throw Error::usage("there is no cache to push to").hint("name one with --cache");
  const Location cache(settings.caches.front());
  if (settings.offline && !cache.is_folder()) throw Error::usage("--offline forbids a push to " + cache.name());
  const SigningKey key(request.key);
  require_fit_to_share(packages, request.allow_unsandboxed, "pushed");

  PushResult result{cache.name(), std::vector<Pushed>(count_variants(packages))};
  for_each_variant(packages, settings.jobs, [&](size_t number, const Manifest& manifest, const Artifact& artifact) {
    const os::TempDir scratch;
    const std::string path = manifest_path(manifest.name, artifact.key);
    const auto size = request.replace ? std::nullopt : size_if_there(cache, key, path, artifact, scratch / "there");
    result.variants[number] = {manifest.name, artifact.level, artifact.key, size.value_or(0), !size};
    if (size) return;
    const store::Entry entry = pack_for_others(store, manifest, artifact, packages, scratch / "archive");
    os::write_file(scratch / "manifest", key.sign(store::write_entry(entry)));
    // The manifest goes last: with it the entry exists.
    cache.put(archive_path(entry), scratch / "archive");
    if (!artifact.lineage.recipe.empty())
      cache.put(lineage_path(manifest.name, artifact.lineage.key()), scratch / "manifest");
    cache.put(path, scratch / "manifest");
    result.variants[number].size = entry.size;
  });
  return result;
}

}  // namespace bld::cache
