#include "engine/witness.hpp"

#include <fmt/format.h>

#include "engine/sources.hpp"
#include "fetch/url.hpp"

namespace bld::engine {
namespace {

std::string describe_change(const ChangedRead& change, const Package& package, const fetch::Fetcher& fetcher) {
  const auto read = PackageRead::parse(change.key);
  if (read && read->kind == "source" && read->package == package.name) {
    const Source& source = *loose_sources(package).at(change.key);
    return source.file_name + (fetcher.pinned_digest(source) ? " is now pinned to another digest" : " has changed");
  }
  const char* const what = change.before == state::kUnsettled ? "changed during the build"
                           : change.now == state::kAbsent     ? "is gone"
                           : change.before == state::kAbsent  ? "is new"
                                                              : "has changed";
  return fmt::format("{} {}", describe_read(change.key), what);
}

}  // namespace

std::map<std::string, const Source*> loose_sources(const Package& package) {
  std::map<std::string, const Source*> loose;
  for (const auto& [tag, list] : {std::pair("Source", &package.sources), std::pair("Patch", &package.patches),
                                  std::pair("Download", &package.downloads)}) {
    for (const Source& source : *list) {
      if (!source.local.empty() || !source.sha256.empty()) continue;
      loose[PackageRead{"source", package.name, tag + std::to_string(source.number)}.key()] = &source;
    }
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

Witness::Witness(const Settings& settings, const Plan& plan, platform::Platform& platform)
    : settings_(settings), plan_(plan), platform_(platform), host_(platform.files()), fetcher_(settings, {}) {}

std::optional<std::string> Witness::digest_of(const Source& source) const {
  if (auto pinned = fetcher_.pinned_digest(source)) return pinned;
  const std::string file = fetch::local_file_of(source.url);
  if (::access(file.c_str(), R_OK) != 0 || !fs::is_regular_file(file)) return std::nullopt;
  return host_.digest(file);
}

std::string Witness::look(const std::string& key, const std::string& recorded) {
  const auto read = PackageRead::parse(key);
  if (!read) return host_.state_like(key, recorded);
  const Package* package = plan_.find(read->package);
  if (package == nullptr) return state::kAbsent;
  if (read->kind == "source") {
    const auto loose = loose_sources(*package);
    return loose.contains(key) ? digest_of(*loose.at(key)).value_or(recorded) : recorded;
  }
  if (!views_.contains(package->spec_folder))
    views_.emplace(package->spec_folder, plan::SpecView::of(settings_, *package));
  return views_.at(package->spec_folder).state_like(read->item, recorded);
}

const std::string& Witness::state_now(const std::string& key, const std::string& recorded) {
  // Where nothing says what a source should be, the first build that is asked about sets the digest for the others.
  const std::string question = key.starts_with("source ") ? key : key + '\0' + recorded;
  const auto known = states_.find(question);
  return (known != states_.end() ? known : states_.emplace(question, look(key, recorded)).first)->second;
}

std::vector<ChangedRead> Witness::changes(const Manifest& built, const Package& package) {
  const std::lock_guard lock(mutex_);
  std::map<std::string, ChangedRead> changed;
  // The levels of a package read nearly the same thousands of files.
  const Reads none;
  const Reads* checked = &none;
  for (const Artifact& artifact : built.variants) {
    const Reads of_sources = artifact.observed ? Reads() : source_reads(package, artifact);
    auto known = checked->begin();
    for (const auto& [key, recorded] : artifact.observed ? artifact.reads : of_sources) {
      while (known != checked->end() && known->first < key) ++known;
      if (known != checked->end() && known->first == key && known->second == recorded) continue;
      if (const std::string& now = state_now(key, recorded); now != recorded)
        changed.insert({key, {key, recorded, now}});
    }
    if (artifact.observed) checked = &artifact.reads;
  }
  std::vector<ChangedRead> list;
  list.reserve(changed.size());
  for (auto& entry : changed) list.push_back(std::move(entry.second));
  return list;
}

std::string Witness::objection(const Manifest& built, const Package& package) {
  const std::vector<ChangedRead> changed = changes(built, package);
  const auto is_observed = [](const Artifact& artifact) { return artifact.observed; };
  const std::lock_guard lock(mutex_);
  if (!loose_sources(package).empty() && (!changed.empty() || built.variants.front().observed)) {
    moved_on_.insert(package.name);
  }
  if (!changed.empty()) {
    return describe_change(changed.front(), package, fetcher_) +
           (changed.size() > 1 ? fmt::format(", and {} more that it read", changed.size() - 1) : "");
  }
  if (std::ranges::all_of(built.variants, is_observed)) return "";
  if (package.sees_specs) return "it has no record of what it read in the spec folder";
  for (const Package* dependency : plan_.build_closure(package)) {
    if (dependency->sees_specs || moved_on_.contains(dependency->name)) {
      return fmt::format("it has no record of what its dependency {} was made from", dependency->name);
    }
  }
  return "";
}

}  // namespace bld::engine
