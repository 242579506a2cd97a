#include "reuse/witness.hpp"

#include <fmt/format.h>

#include "builder/sources.hpp"
#include "fetch/url.hpp"
#include "store/earlier_names.hpp"

namespace bld::reuse {
namespace {

std::string describe_change(const ChangedRead& change, const Package& package, const fetch::Fetcher& fetcher) {
  const auto read = PackageRead::parse(change.key);
  if (read && read->kind == "source" && read->package == package.name) {
    const Source& source = *builder::loose_sources(package).at(change.key);
    return source.file_name + (fetcher.pinned_digest(source) ? " is now pinned to another digest" : " has changed");
  }
  if (read && read->kind == "files") return "the files of " + read->package + " have changed";
  const char* const what = change.before == state::kUnsettled ? "changed during the build"
                           : change.now == state::kAbsent     ? "is gone"
                           : change.before == state::kAbsent  ? "is new"
                                                              : "has changed";
  return fmt::format("{} {}", describe_read(change.key), what);
}

}  // namespace

Witness::Witness(const Settings& settings, const Plan& plan, platform::Platform& platform)
    : settings_(settings), plan_(plan), platform_(platform), host_(platform.files()), fetcher_(settings, {}) {}

std::optional<std::string> Witness::digest_of(const Source& source) const {
  if (auto pinned = fetcher_.pinned_digest(source)) return pinned;
  const std::string file = fetch::local_file_of(source.url);
  return os::is_readable_file(file) ? std::optional(host_.digest(file)) : std::nullopt;
}

std::string Witness::look(const std::string& key, const std::string& recorded) {
  const auto read = PackageRead::parse(key);
  if (!read) return host_.state_like(key, recorded);
  const Package* package = plan_.find(read->package);
  if (package == nullptr) return state::kAbsent;
  if (read->kind == "source") {
    const auto loose = builder::loose_sources(*package);
    return loose.contains(key) ? digest_of(*loose.at(key)).value_or(recorded) : recorded;
  }
  if (!views_.contains(package->spec_folder))
    views_.emplace(package->spec_folder, plan::SpecView::of(settings_, *package));
  return views_.at(package->spec_folder).state_like(read->item, recorded);
}

std::string Witness::state_now(const std::string& key, const std::string& recorded) {
  if (key.starts_with("files ")) {
    const PackageRead read = PackageRead::parse(key).value_or(PackageRead());
    const Known& known = known_[read.package];
    if (known.states.contains(read.item)) return known.states.at(read.item);
    return !known.is_whole ? recorded : read.item == kAllLevels ? state_of_all_levels(known.states) : state::kAbsent;
  }
  // Where nothing says what a source should be, the first build that is asked about sets the digest for the others.
  const std::string question = key.starts_with("source ") ? key : key + '\0' + recorded;
  const auto known = states_.find(question);
  return (known != states_.end() ? known : states_.emplace(question, look(key, recorded)).first)->second;
}

void Witness::learn(const std::string& package, const std::vector<const Artifact*>& variants, bool is_whole) {
  Known known{.is_whole = is_whole};
  for (const Artifact* artifact : variants) {
    known.states[artifact->level] = artifact->files_state();
    known.observed[artifact->level] = artifact->observed;
  }
  const std::lock_guard lock(mutex_);
  known_[package] = std::move(known);
}

void Witness::learn(const Manifest& installed) {
  std::vector<const Artifact*> variants;
  for (const Artifact& artifact : installed.variants) variants.push_back(&artifact);
  learn(installed.name, variants, true);
}

std::vector<ChangedRead> Witness::changes(const Manifest& built, const Package& package, Scope scope) {
  const std::lock_guard lock(mutex_);
  std::map<std::string, ChangedRead> changed;
  // The levels of a package read nearly the same thousands of files, so each list is walked beside the level's before.
  const auto check = [&](const Reads& reads, const Reads& checked) {
    auto known = checked.begin();
    for (const auto& [key, recorded] : reads) {
      while (known != checked.end() && known->first < key) ++known;
      if (known != checked.end() && known->first == key && known->second == recorded) continue;
      if (std::string now = state_now(key, recorded); now != recorded) changed.insert({key, {key, recorded, now}});
    }
  };
  const Artifact none;
  const Artifact* before = &none;
  for (const Artifact& artifact : built.variants) {
    check(artifact.reads, before->reads);
    if (scope == Scope::kAllReads) check(artifact.inherited_reads, before->inherited_reads);
    if (artifact.observed == Observed::kNothing) check(builder::source_reads(package, artifact), none.reads);
    before = &artifact;
  }
  std::vector<ChangedRead> list;
  list.reserve(changed.size());
  for (auto& entry : changed) list.push_back(std::move(entry.second));
  return list;
}

// An earlier release did not record the files of the dependencies. Its build stands as long as theirs do.
std::string Witness::gap_in_record(const Artifact& artifact, const Package& package) {
  if (artifact.has_replaced_hashes) return "bld 0.1.0 has restamped it, which may have corrupted its files";
  if (artifact.observed == Observed::kAll) return "";
  const bool is_blind = artifact.observed == Observed::kNothing;
  if (is_blind && package.sees_specs) return "it has no record of what it read in the spec folder";
  const std::lock_guard lock(mutex_);
  for (const Package* dependency : plan_.build_closure(package)) {
    if (dependency->system) continue;
    const auto& observed = known_[dependency->name].observed;
    const auto used = observed.find(dependency->variant_for(artifact.level).level);
    const bool is_newer = used != observed.end() && used->second > artifact.observed &&
                          (used->second == Observed::kAll || !builder::loose_sources(*dependency).empty());
    if (is_newer || (is_blind && dependency->sees_specs))
      return fmt::format("it has no record of what its dependency {} was made from", dependency->name);
  }
  return "";
}

std::string Witness::objection(const Manifest& built, const Package& package, Scope scope) {
  if (const std::vector<ChangedRead> changed = changes(built, package, scope); !changed.empty()) {
    const bool is_all = changed.size() == 1 || changed.front().key.starts_with("files ");
    return describe_change(changed.front(), package, fetcher_) +
           (is_all ? "" : fmt::format(", and {} more that it read", changed.size() - 1));
  }
  for (const Artifact& artifact : built.variants) {
    if (std::string gap = gap_in_record(artifact, package); !gap.empty()) return gap;
  }
  return "";
}

std::string Witness::objection(const EarlierNames& names, const store::Store& store, const Package& package,
                               const Macros& own) {
  const std::lock_guard lock(mutex_);
  for (const auto& [name, successor] : names) {
    const std::string owner = store::package_of(name);
    if (owner != package.name && !known_[owner].is_whole) continue;
    // A link to the successor leads to whatever that will be.
    std::error_code no_link;
    if (fs::read_symlink(store.root() / name, no_link) == fs::path(successor).filename()) continue;
    const std::string stamp = os::stamp_of(store.root() / name / store::kManifestFile);
    if (!behind_.contains(stamp)) behind_[stamp] = store::files_behind(store, name);
    if (!std::ranges::includes(owner == package.name ? own : known_[owner].states, behind_.at(stamp)))
      return fmt::format("its files name {}/{:.8}, which has other files or more levels", owner, hash_in(name));
  }
  return "";
}

}  // namespace bld::reuse
