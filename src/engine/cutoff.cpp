#include "engine/cutoff.hpp"

#include <fmt/format.h>

#include "engine/describe.hpp"
#include "engine/lineage.hpp"
#include "finish/restamp.hpp"
#include "isa/cpu.hpp"
#include "store/artifact.hpp"
#include "store/relocate.hpp"
#include "store/verify.hpp"

namespace bld::engine {
namespace {

constexpr size_t kMostEarlierBuilds = 16;

Reads own_reads(const Artifact& artifact) {
  Reads reads;
  size_t index = 0;
  for (const auto& read : artifact.reads) {
    if (artifact.lineage.own_reads.at(index++) == '1' && !read.first.starts_with("source ")) reads.insert(read);
  }
  return reads;
}

std::string difference(const Lineage& earlier, const Lineage& now) {
  if (earlier.recipe != now.recipe) return "its scripts, sources or settings have changed";
  Strings names;
  for (const auto& [name, digest] : now.against) {
    if (!earlier.against.contains(name) || earlier.against.at(name) != digest) names.push_back(name);
  }
  if (!names.empty()) return "the files of " + some_of(names) + " have changed";
  return earlier.against != now.against ? "it has fewer dependencies" : "";
}

}  // namespace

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

Cutoff::Cutoff(const Job& job, Machine& machine, Witness& witness, cache::Reader& caches)
    : job_(job), package_(job.package()), machine_(machine), witness_(witness), caches_(caches) {}

Cutoff::~Cutoff() {
  scratch_.reset();
  // It stays if it holds a build.
  ::rmdir(machine_.store.work_folder(package_.name).c_str());
}

std::string Cutoff::objection(const Manifest& earlier, const Artifact& artifact, const Wanted& wanted) const {
  const Lineage& lineage = artifact.lineage;
  if (wanted.lineage.recipe.empty()) return wanted.lineage.obstacle;
  if (lineage.recipe.empty())
    return lineage.obstacle.empty() ? "an earlier release of bld has built it" : lineage.obstacle;
  if (std::string text = difference(lineage, wanted.lineage); !text.empty()) return text;
  if (lineage.hashes != wanted.lineage.hashes) {
    if (!lineage.obstacle.empty()) return lineage.obstacle;
    if (std::ranges::any_of(artifact.root_files, [](const FileEntry& file) { return file.path.starts_with(".bld/"); }))
      return "the first line of a script names a short link to a prefix";
  }
  if (artifact.check == "skipped" && isa::can_run(artifact.level)) return "its %check was skipped, and can run here";
  const Manifest alone{.name = earlier.name, .variants = {{.reads = own_reads(artifact), .observed = true}}};
  const std::vector<ChangedRead> changes = witness_.changes(alone, package_);
  return changes.empty() ? "" : describe_read(changes[0].key) + " has changed";
}

Arrival Cutoff::adopt(const Manifest& earlier, store::StagedArtifact staged, const Wanted& wanted,
                      const std::string& place) const {
  Stamps successors;
  for (const auto& [name, hash] : staged.artifact.lineage.hashes) {
    if (hash != wanted.lineage.hashes.at(name)) successors[hash] = wanted.lineage.hashes.at(name);
  }
  const Reads reads = own_reads(staged.artifact);
  const auto restamp_files = [&](std::vector<FileEntry>& files, const fs::path& folder) {
    bool is_named = false;
    for (FileEntry& file : files) {
      if (file.is_file() && finish::restamp_file(folder / file.path, successors)) store::note_rewrite(file, folder);
      is_named = is_named || restamped(file.path + file.target, successors) != file.path + file.target;
    }
    if (is_named) finish::restamp(folder, successors);
  };
  restamp_files(staged.artifact.files, staged.tree());
  restamp_files(staged.artifact.root_files, staged.root_files());

  // The record names paths too.
  const Manifest record{.name = package_.name, .variants = {std::move(staged.artifact)}};
  Artifact& artifact = staged.artifact =
      read_manifest(restamped(write_manifest(record), successors), place).variants[0];
  std::ranges::sort(artifact.files, {}, &FileEntry::path);
  std::ranges::sort(artifact.root_files, {}, &FileEntry::path);
  artifact.key = wanted.variant.key;
  artifact.inputs = wanted.variant.inputs;
  artifact.sources = job_.sources.used;
  artifact.reads = reads;
  artifact.reads.merge(source_reads(package_, artifact));
  inherit_reads(artifact, job_, visible_);
  artifact.lineage.history = fmt::format("restamped from {:.8} in {}", earlier.hash, place);

  const std::optional<std::string> log =
      os::read_if_exists(machine_.store.log_folder(package_.name) / earlier.hash / (artifact.level + ".log"));
  os::write_file(Workspace::log_file(machine_.store, package_, artifact.level),
                 fmt::format("bld: {}\n{}", artifact.lineage.history, restamped(log.value_or(""), successors)));
  return Arrival::of(wanted.manifest, staged);
}

std::optional<Arrival> Cutoff::from_caches(const Wanted& wanted) {
  const auto accept = [&](const store::Entry& entry) {
    // That one has been asked for by its own name.
    if (entry.artifact().key == wanted.variant.key) throw Error::failure("it is no earlier build");
    std::string problem = objection(entry.manifest, entry.artifact(), wanted);
    if (problem.empty()) return store::check_move(entry.manifest, entry.artifact(), machine_.store.root(), false);
    throw Error::failure(not_restamped_[wanted.variant.level] = problem);
  };
  cache::Search search{
      .package = package_.name, .level = wanted.variant.level, .key = wanted.lineage.key(), .by_lineage = true};
  for (caches_.find(search, accept); search.hit; caches_.find(search, accept)) {
    const Manifest earlier = search.hit->manifest;
    if (auto staged = caches_.download(search, scratch_.value() / ("artifact-" + search.level), machine_.store.root()))
      return adopt(earlier, std::move(*staged), wanted, "the cache " + caches_.name(search));
  }
  return std::nullopt;
}

std::optional<Arrival> Cutoff::restamp_level(const Variant& variant) {
  Workspace workspace(job_, machine_, variant, visible_, true, scratch_.value().path());
  const Recipe recipe = workspace.expand().for_one_job;
  const Wanted wanted{variant, describe_package(job_.plan, package_, recipe, workspace.paths()),
                      plan_lineage(job_, variant, recipe, workspace, visible_)};
  for (const fs::path& file : earlier_builds(machine_.store, job_.plan, package_)) {
    if (!read_.contains(file)) read_[file] = read_manifest(os::read_file(file), file);
    const Manifest& earlier = read_.at(file);
    const Artifact* artifact = earlier.find(variant.level);
    const bool is_local = store::is_installed_for(earlier, machine_.store.root());
    std::error_code gone;
    if (artifact == nullptr || (!is_local && artifact->key == variant.key) ||
        !fs::equivalent(earlier.root / earlier.directory() / store::kManifestFile, file, gone))
      continue;
    std::string problem = objection(earlier, *artifact, wanted);
    if (problem.empty() && !is_local && !store::unmovable_files(*artifact).empty())
      problem = "a move from " + earlier.root + " cannot mend " + some_of(store::unmovable_files(*artifact));
    if (problem.empty()) {
      const store::Store home(earlier.root);
      const fs::path folder = scratch_.value() / ("artifact-" + variant.level);
      // Twice, since it may be edited or removed during the copy.
      const auto is_intact = [&] { return store::verify_own_files(home, earlier.directory()).empty(); };
      if (is_intact()) {
        store::StagedArtifact staged = store::extract_artifact(home, earlier, *artifact, folder, os::copy_tree);
        if (!is_local) store::relocate(staged, earlier, machine_.store.root());
        if (is_intact()) return adopt(earlier, std::move(staged), wanted, is_local ? "this root" : earlier.root);
        os::remove_tree(folder);
      }
      problem = fmt::format("the files of {:.8} are not as they were installed", earlier.hash);
    }
    // The latest build is the one that a user thinks of, unless another has come closer.
    if (artifact->lineage.key() == wanted.lineage.key() || !not_restamped_.contains(variant.level))
      not_restamped_[variant.level] = problem;
  }
  return wanted.lineage.recipe.empty() ? std::nullopt : from_caches(wanted);
}

std::vector<Arrival> Cutoff::restamp() {
  std::vector<Arrival> arrivals;
  for (const auto& level : job_.levels) {
    const std::string& baseline = package_.variants[0].level;
    if (level != baseline && job_.levels[0] == baseline && arrivals.empty()) {
      if (not_restamped_.contains(baseline)) not_restamped_[level] = not_restamped_.at(baseline);
      continue;
    }
    try {
      if (!scratch_) {
        visible_ = machine_.installed(job_.plan, job_.plan.build_closure(package_));
        scratch_.emplace(machine_.store.work_folder(package_.name));
      }
      if (auto arrival = restamp_level(package_.variant_for(level))) {
        arrivals.push_back(std::move(*arrival));
        not_restamped_.erase(level);
      }
    } catch (const Error& error) {
      // If the trouble is not the earlier build's, the new one will report it in full.
      if (scratch_ && error.kind() != Error::Kind::kUsage) not_restamped_[level] = error.what();
    } catch (const std::system_error& error) {
      not_restamped_[level] = error.what();
    }
  }
  return arrivals;
}

}  // namespace bld::engine
