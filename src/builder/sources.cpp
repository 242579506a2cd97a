#include "builder/sources.hpp"
#include <fmt/format.h>
#include "fetch/archive.hpp"
#include "fetch/url.hpp"
#include "finish/finish.hpp"

namespace bld::builder {
namespace {

std::vector<const Source*> all_sources(const Package& package) {
  std::vector<const Source*> all;
  for (const auto* list : {&package.sources, &package.patches, &package.downloads}) {
    for (const Source& source : *list) all.push_back(&source);
  }
  return all;
}

// Whether it records that source. A password in the URL is left out of some records.
bool is_use_of(const UsedSource& used, const Source& source) {
  return fetch::recorded_url(used.declared) == fetch::recorded_url(source.url);
}

Source restricted_to(const Source& source, const Manifest* installed) {
  Source only = source;
  if (installed == nullptr) return only;
  for (const UsedSource& used : installed->variants.front().sources) {
    if (!is_use_of(used, source)) continue;
    std::erase_if(only.alternates, [&](const Alternate& alternate) { return alternate.sha256 != used.sha256; });
    // An alternate that is the same bytes as the source stays an alternate.
    if (used.sha256 != source.sha256 && !only.alternates.empty()) only.url = only.alternates.front().url;
    only.sha256 = used.sha256;
  }
  return only;
}

// Another archive of a release often has another top folder, or none.
void give_top_folder(const fs::path& unpacked, const fs::path& expected) {
  const fs::path top = *expected.begin();
  if (fs::is_directory(unpacked / top)) return;
  const fs::path aside = unpacked.string() + ".top";
  fs::rename(fetch::top_folder_of(unpacked), aside);
  fs::create_directories(unpacked);
  fs::rename(aside, unpacked / top);
}

}  // namespace

std::vector<const Source*> remote_sources(const Package& package) {
  return without(all_sources(package), [](const Source* source) { return !source->local.empty(); });
}

std::map<std::string, const Source*> loose_sources(const Package& package) {
  std::map<std::string, const Source*> loose;
  for (const Source* source : remote_sources(package)) {
    if (source->sha256.empty()) loose[PackageRead{"source", package.name, source->tag}.key()] = source;
  }
  return loose;
}

Reads source_reads(const Package& package, const Artifact& artifact) {
  Reads reads;
  for (const auto& [key, source] : loose_sources(package)) {
    for (const UsedSource& used : artifact.sources) {
      // An alternate has its digest in the spec.
      if (is_use_of(used, *source) && fetch::recorded_url(used.url) == fetch::recorded_url(source->url)) {
        reads[key] = used.sha256;
      }
    }
  }
  return reads;
}

Sources gather_sources(const Package& package, const Snapshot& snapshot, fetch::Fetcher& fetcher,
                       const Manifest* installed) {
  Sources sources;
  for (const Source* source : all_sources(package)) {
    if (source->overridden && source->url.starts_with("pip:")) {
      const fs::path given = snapshot.copy_of(*source);
      const fs::path packed = given.string() + "@" + package.name + "/" + source->file_name;
      fetch::pack_as_pip_source(given, package.name + "-" + package.version, packed);
      sources.files.push_back({*source, packed});
      continue;
    }
    if (!source->local.empty()) {
      sources.files.push_back({*source, snapshot.copy_of(*source), source->overridden});
      continue;
    }
    const Source wanted = restricted_to(*source, installed);
    fetch::Fetched fetched = fetcher.fetch(wanted);
    sources.files.push_back({*source, fetched.file, fetched.alternate || wanted.url != source->url});
    fetched.used.declared = fetch::recorded_url(source->url);
    if (!fetched.file.empty()) sources.used.push_back(fetched.used);
  }
  return sources;
}

void Sources::copy_to(const fs::path& folder) const {
  for (const File& file : files) {
    // A copy, not a link: a build must not be able to change the download cache.
    if (!file.path.empty() && !(file.source.overridden && fs::is_directory(file.path)))
      os::copy_tree(file.path, folder / file.source.file_name);
  }
}

void Sources::pack_into(const fs::path& folder, const std::vector<Unpacking>& unpackings) const {
  for (const File& file : files) {
    const bool is_unpacked = find_by(unpackings, file.source.number, &Unpacking::source) != nullptr;
    if (file.source.overridden && fs::is_directory(file.path) && !is_unpacked)
      fetch::pack(file.path, file.path.filename(), folder / file.source.file_name);
  }
  finish::settle_sources(folder, finish::Settle::kAll);
}

void Sources::unpack(const Unpacking& unpacking, const fs::path& folder) const {
  const fs::path target = folder / std::to_string(unpacking.source);
  if (os::is_present(target)) return;
  const File* file = find_by(files, unpacking.source, [](const File& next) { return next.source.number; });
  if (file == nullptr || file->path.empty()) {
    throw Error::usage("%setup unpacks Source{}, and there is none", unpacking.source)
        .hint("add the Source line, or write an empty %prep");
  }
  fs::create_directories(target);
  const fs::path expected = fs::path(unpacking.folder).lexically_normal();
  const bool has_name = !expected.empty() && expected.is_relative() && !expected.string().starts_with('.');
  if (fs::is_directory(file->path)) {
    const fs::path top = has_name ? target / *expected.begin() : target;
    os::copy_tree(file->path, top);
    return finish::settle_sources(target, file->source.overridden ? finish::Settle::kModes : finish::Settle::kAll);
  }
  try {
    fetch::unpack(file->path, target);
  } catch (const Error& error) {
    throw error.note(fmt::format("Source{} is declared at {}", unpacking.source, file->source.place.str()));
  }
  if (file->substitute && has_name) give_top_folder(target, expected);
  finish::settle_sources(target, finish::Settle::kFolders);
}

}  // namespace bld::builder
