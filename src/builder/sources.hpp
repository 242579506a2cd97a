#pragma once

#include <mutex>

#include "env/toolfiles.hpp"
#include "fetch/fetcher.hpp"
#include "model/manifest.hpp"
#include "model/plan.hpp"
#include "store/lease.hpp"

namespace bld::builder {

// A run's own copy of the files that its builds take from the user's folders, so that no later edit reaches them.
// Safe between threads.
class Snapshot {
 public:
  // Both outlive it.
  Snapshot(const Settings& settings, const store::Store& store) : settings_(settings), store_(store) {}

  // Copies what the package's build needs. Throws if a source is not what was hashed any more.
  void take(const Package& package);

  // After take().
  fs::path copy_of(const Source& source) const;
  fs::path specs_of(const Package& package) const;

  // Read at the first call.
  const env::ToolfileTemplates& toolfiles_of(const Package& package);

 private:
  fs::path new_place();

  const Settings& settings_;
  const store::Store& store_;
  mutable std::mutex mutex_;
  std::optional<store::Incoming> folder_;
  std::map<fs::path, fs::path> sources_;
  std::map<fs::path, fs::path> specs_;
  std::map<std::string, env::ToolfileTemplates> toolfiles_;
};

// All that must be downloaded for it.
std::vector<const Source*> remote_sources(const Package& package);
// The package's downloads that declare no digest, by their keys in Reads.
std::map<std::string, const Source*> loose_sources(const Package& package);
// What the artifact got for those.
Reads source_reads(const Package& package, const Artifact& artifact);

// A package's sources and patches, at hand.
struct Sources {
  struct File {
    Source source;
    fs::path path;            // empty for an optional one that could not be had
    bool substitute = false;  // not the archive that the spec was written for
  };

  std::vector<File> files;  // the sources first
  std::vector<UsedSource> used;

  // Fills a %{_sourcedir}, but for a folder that stands in for an archive.
  void copy_to(const fs::path& folder) const;
  // Adds an archive of such a folder, unless it is among those that the build takes unpacked.
  void pack_into(const fs::path& folder, const std::vector<Unpacking>& unpackings) const;
  // Makes folder/N, unless it is there.
  void unpack(const Unpacking& unpacking, const fs::path& folder) const;
};

// Downloads what is missing. A level that joins `installed` gets the very archives that the others were built from.
Sources gather_sources(const Package& package, const Snapshot& snapshot, fetch::Fetcher& fetcher,
                       const Manifest* installed);

}  // namespace bld::builder
