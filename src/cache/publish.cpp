#include "cache/publish.hpp"

#include <fmt/format.h>
#include "fetch/url.hpp"
#include "sched/graph.hpp"
#include "store/artifact_archive.hpp"
#include "store/install.hpp"

namespace bld::cache {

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
        throw Error::failure(
            fmt::format("{} {} was built without the sandbox, so nothing is {}", manifest.name, artifact.level, verb))
            .hint(fmt::format("run 'bld build --rebuild {}' in the sandbox, or insist with --allow-unsandboxed",
                              manifest.name));
      }
      for (const Finding& finding : artifact.audit.findings) {
        if (finding.check != "secrets") continue;
        throw Error::failure(
            fmt::format("{} of {} holds a password or a token, so nothing is {}", finding.file, manifest.name, verb))
            .hint("keep the secret out of the installed files");
      }
    }
  }
}

void require_no_secret(const store::Store& store, const Manifest& manifest, const Artifact& artifact) {
  // No audit has looked for secrets in an artifact without reads.
  if (artifact.observed == Observed::kNothing && knows_secrets()) {
    for (const FileEntry& next : artifact.files) {
      if (!next.is_file() ||
          !holds_secret(os::MappedFile(store::installed_file(store, manifest, artifact, next)).bytes()))
        continue;
      throw Error::failure(fmt::format("{} of {} holds a password or a token", next.path, manifest.name))
          .hint("keep the secret out of the installed files");
    }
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

}  // namespace bld::cache
