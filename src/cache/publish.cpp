#include "cache/publish.hpp"

#include <fmt/format.h>

#include "cache/keys.hpp"
#include "cache/location.hpp"
#include "fetch/url.hpp"
#include "sched/graph.hpp"
#include "store/install.hpp"

namespace bld::cache {
namespace {

// The entry, if the cache has this variant from this key, and whole. So a second push mends an entry.
std::optional<store::Entry> entry_if_there(const Location& cache, const SigningKey& key, const std::string& path,
                                           const Artifact& artifact, const fs::path& scratch) {
  if (!cache.get(path, scratch, kLargestManifest).ok()) return std::nullopt;
  try {
    store::Entry entry = store::read_entry(verified_text(os::read_file(scratch), {key.public_key()}), path);
    const Artifact& there = entry.artifact();
    if (there.key != artifact.key || (there.sandbox == "none" && artifact.sandbox != "none") ||
        !is_from_same_inputs(there, artifact) || !cache.get(archive_path(entry), scratch, entry.size).ok()) {
      return std::nullopt;
    }
    store::check_archive(entry, scratch);
    return entry;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void require_no_other_release(const Location& cache, const PushRequest& request) {
  const os::TempDir scratch;
  if (!cache.get(release_path(request.release_name), scratch / "there", kLargestManifest).ok()) return;
  const std::string text = os::read_file(scratch / "there");
  if (store::read_bundle_index(text.substr(text.find('\n') + 1), cache.name()).release == request.release) return;
  throw Error::failure("the cache " + cache.name() + " has another release named " + request.release_name)
      .hint("--replace overwrites it");
}

}  // namespace

void for_each_variant(const std::vector<Manifest>& packages, int jobs,
                      const std::function<void(size_t, const Manifest&, const Artifact&)>& work) {
  std::vector<sched::Task> tasks;
  for (const Manifest& manifest : packages) {
    for (const Artifact& artifact : manifest.variants) {
      tasks.push_back({[&work, &manifest, &artifact, number = tasks.size()] {
        work(number, manifest, artifact);
        return true;
      }});
    }
  }
  sched::run_tasks(tasks, {jobs}, false);
}

size_t count_variants(const std::vector<Manifest>& packages) {
  size_t count = 0;
  for (const Manifest& manifest : packages) count += manifest.variants.size();
  return count;
}

void require_fit_to_share(const std::vector<Manifest>& packages, bool allow_unsandboxed, const std::string& verb) {
  for (const Manifest& manifest : packages) {
    for (const Artifact& artifact : manifest.variants) {
      if (artifact.sandbox == "none" && !allow_unsandboxed) {
        throw Error::failure("{} {} was built without the sandbox, so nothing is {}", manifest.name, artifact.level,
                             verb)
            .hint(fmt::format("run 'bld build --rebuild {}' in the sandbox, or insist with --allow-unsandboxed",
                              manifest.name));
      }
      for (const Finding& finding : artifact.audit.findings) {
        if (finding.check != "secrets") continue;
        throw Error::failure("{} of {} holds a password or a token, so nothing is {}", finding.file, manifest.name,
                             verb)
            .hint("keep the secret out of the installed files");
      }
    }
  }
}

void require_no_secret(const store::Store& store, const Manifest& manifest, const Artifact& artifact) {
  // No audit has looked for secrets in an artifact without reads.
  if (artifact.observed != Observed::kNothing || !knows_secrets()) return;
  for (const FileEntry& next : artifact.files) {
    if (next.is_file() && holds_secret(os::MappedFile(store::installed_file(store, manifest, artifact, next)).bytes()))
      throw Error::failure("{} of {} holds a password or a token", next.path, manifest.name)
          .hint("keep the secret out of the installed files");
  }
}

void hide_credentials(Manifest& manifest) {
  manifest.inputs = without_secrets(manifest.inputs);
  for (HashInput& input : manifest.inputs) input.value = without_credentials(input.value);
  for (Artifact& artifact : manifest.variants) {
    for (UsedSource& source : artifact.sources)
      source = {fetch::recorded_url(source.declared), fetch::recorded_url(source.url), source.sha256};
  }
}

store::Entry pack_for_others(const store::Store& store, const Manifest& manifest, const Artifact& artifact,
                             const std::vector<Manifest>& packages, const fs::path& file) {
  require_no_secret(store, manifest, artifact);
  store::Entry entry = store::pack_artifact(store, manifest, artifact, packages, file);
  hide_credentials(entry.manifest);
  return entry;
}

PushResult push(const Settings& settings, const store::Store& store, const std::vector<Manifest>& packages,
                const PushRequest& request) {
  if (settings.caches.empty()) throw Error::usage("there is no cache to push to").hint("name one with --cache");
  const Location cache(settings.caches.front());
  if (settings.offline && !cache.is_folder()) throw Error::usage("--offline forbids a push to " + cache.name());
  const SigningKey key(request.key);
  require_fit_to_share(packages, request.allow_unsandboxed, "pushed");

  if (!request.release.empty() && !request.replace) require_no_other_release(cache, request);

  store::BundleIndex index{.entries = std::vector<store::Entry>(count_variants(packages)), .release = request.release};
  PushResult result{cache.name(), std::vector<Pushed>(count_variants(packages))};
  for_each_variant(packages, settings.jobs, [&](size_t number, const Manifest& manifest, const Artifact& artifact) {
    if (contains(request.left_out, manifest.name)) return;
    const os::TempDir scratch;
    const std::string path = manifest_path(manifest.name, artifact.key);
    // A level that this machine could not build must not take the place of one that another has built.
    const bool is_stand_in = artifact.mixing.needs_machine;
    if (is_stand_in && request.release.empty() && cache.get(path, scratch / "there", kLargestManifest).ok()) return;
    auto there = request.replace ? std::nullopt : entry_if_there(cache, key, path, artifact, scratch / "there");
    const store::Entry entry =
        there ? *there : pack_for_others(store, manifest, artifact, packages, scratch / "archive");
    result.variants[number] = {manifest.name, artifact.level, artifact.key, entry.size, !there};
    if (!request.release.empty()) index.entries[number] = entry;
    if (there) return;
    os::write_file(scratch / "manifest", key.sign(store::write_entry(entry)));
    // The manifest goes last: with it the entry exists.
    cache.put(archive_path(entry), scratch / "archive");
    if (is_stand_in && !request.release.empty()) return;
    if (!artifact.lineage.recipe.empty() && !is_stand_in)
      cache.put(lineage_path(manifest.name, artifact.lineage.key()), scratch / "manifest");
    cache.put(path, scratch / "manifest");
  });
  std::erase_if(result.variants, [](const Pushed& pushed) { return pushed.package.empty(); });
  if (request.release.empty()) return result;
  // It holds the entries themselves, since a later push may replace the one of a key.
  const os::TempDir scratch;
  os::write_file(scratch / "release", key.sign(store::write_bundle_index(index)));
  cache.put(release_path(request.release_name), scratch / "release");
  return result;
}

}  // namespace bld::cache
