#pragma once

#include "builder/snapshot.hpp"
#include "fetch/fetcher.hpp"
#include "model/manifest.hpp"
#include "model/plan.hpp"

namespace bld::builder {

// Whether it records that source. A password in the URL is left out of some records.
bool is_use_of(const UsedSource& used, const Source& source);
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
