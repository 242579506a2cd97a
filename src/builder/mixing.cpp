#include "builder/mixing.hpp"

#include <algorithm>
#include <list>
#include <set>

#include "audit/levels.hpp"
#include "elf/info.hpp"
#include "store/upstream.hpp"

namespace bld::builder {
namespace {

bool is_archive_or_library(const std::string& name) {
  return name.ends_with(".a") || has_text(fs::path(name).filename().string() + ".", ".so.");
}

bool has_libraries(const Artifact& artifact) {
  return !artifact.library_dirs.empty() ||
         std::ranges::any_of(artifact.files, [](const FileEntry& file) { return file.path.ends_with(".a"); });
}

// Those that no other header names come first, since the rest may rely on them.
Strings headers_of(const ProbedTree& tree) {
  Strings headers;
  std::set<std::string> included;
  for (const FileEntry& file : tree.artifact->files) {
    if (file.type != FileEntry::Type::kText || !audit::is_public_header(file.path)) continue;
    headers.push_back(file.path);
    for (const auto& line : lines(os::MappedFile(tree.tree / file.path).bytes())) {
      const Strings parts = trim(line).starts_with('#') ? words(line, "#<>\"/ \t\r") : Strings();
      if (!parts.empty() && parts[0] == "include") included.insert(parts.begin(), parts.end());
    }
  }
  std::stable_partition(headers.begin(), headers.end(),
                        [&](const fs::path& name) { return !included.contains(name.filename()); });
  for (auto& header : headers) header = tree.seen / header;
  return headers;
}

std::set<std::string> needed_libraries(const ProbedTree& own) {
  std::set<std::string> names;
  for (const FileEntry& file : own.artifact->files) {
    if (file.type != FileEntry::Type::kProgram && file.type != FileEntry::Type::kLibrary) continue;
    for (const fs::path name : elf::inspect(own.tree / file.path).value_or(elf::Info()).needed)
      names.insert(name.filename());
  }
  return names;
}

bool gives_any(const Artifact& artifact, const std::set<std::string>& names) {
  return std::ranges::any_of(artifact.files, [&](const FileEntry& file) {
    return names.contains(file.path.substr(file.path.rfind('/') + 1));
  });
}

// Where a user's -I would lead, after all that the build itself named.
void add_header_folders(HeaderProbe& probe, const ProbedTree& tree) {
  probe.trees.push_back(tree.seen);
  for (const FileEntry& file : tree.artifact->files) {
    const fs::path path = file.path;
    if (file.is_file() || (path.filename() != "include" && path.parent_path() != "include")) continue;
    append(probe.options, {path == "include" ? "-I" : "-idirafter", tree.seen / path});
  }
}

std::string short_place(const std::string& place, const ProbedTree& tree) {
  return replace_all(place, (tree.seen / "").string(), "");
}

// Why this level of the package would meet a dependency at another, or nothing.
std::optional<std::string> reason_to_withhold(const HeaderProbe& probe, const ProbedTree& dependency, bool linked,
                                              const std::string& baseline, const std::string& level) {
  Strings headers;
  for (const auto& name : dependency.used.value_or(Strings())) {
    linked = linked || is_archive_or_library(name);
    if (audit::is_public_header(name)) headers.push_back(dependency.seen / name);
  }
  if (!linked || dependency.package->mixes_levels) return "";
  auto place = probe.difference(dependency.used ? headers : headers_of(dependency), baseline, level);
  if (!place || place->empty()) return place;
  return fmt::format("{} has no {} variant, and its headers mean something else at that level, first at {}",
                     dependency.package->name, level, short_place(*place, dependency));
}

}  // namespace

Mixing find_mixing(HeaderProbe probe, const ProbedTree& own, const std::vector<ProbedTree>& dependencies,
                   const std::vector<Dependency>& system, const std::string& baseline) {
  const std::string& level = own.artifact->level;
  probe.flags = own.artifact->flags;
  add_header_folders(probe, own);
  for (const ProbedTree& dependency : dependencies) add_header_folders(probe, dependency);
  for (const Dependency& package : system) {
    const fs::path folder = fs::path(package.system_prefix) / "include";
    append(probe.options, {"-idirafter", folder, "-idirafter", folder / package.name});
  }

  const std::set<std::string> needed = needed_libraries(own);
  std::string bound_by;
  Strings bound;
  for (const ProbedTree& dependency : dependencies) {
    if (!dependency.artifact->is_bound()) continue;
    bound.push_back(dependency.package->name);
    if (gives_any(*dependency.artifact, needed)) bound_by = dependency.package->name;
  }
  for (const ProbedTree& dependency : dependencies) {
    if (dependency.artifact->level == level || !has_libraries(*dependency.artifact)) continue;
    const bool linked = gives_any(*dependency.artifact, needed);
    const auto reason = reason_to_withhold(probe, dependency, linked, baseline, level);
    if (!reason) return {};
    if (!reason->empty()) return {Mixing::kWithheld, *reason};
    for (const Dependency& below : dependency.package->dependencies) {
      if (bound_by.empty() || dependency.artifact->library_dirs.empty() || !contains(bound, below.name)) continue;
      return {Mixing::kWithheld, fmt::format("{} has no {} variant, and would load the baseline of {}, which is bound",
                                             dependency.package->name, level, below.name)};
    }
  }
  if (!bound_by.empty()) return {Mixing::kBound, fmt::format("it is linked to {}, which is bound", bound_by)};
  if (own.package->mixes_levels) return {Mixing::kFree, "the spec has ## MIXES_LEVELS"};
  if (own.artifact->library_dirs.empty()) return {Mixing::kFree, "it has no shared library"};
  const auto place = probe.difference(headers_of(own), baseline, level);
  if (!place) return {};
  if (place->empty()) return {Mixing::kFree, "its headers mean the same as at " + baseline};
  return {Mixing::kBound,
          fmt::format("its headers mean something else than at {}, first at {}", baseline, short_place(*place, own))};
}

std::string known_wrong_mixing(platform::Platform& platform, const Manifest& manifest) {
  for (const Artifact& artifact : manifest.variants) {
    if (!artifact.mixing.rule.empty()) continue;
    if (auto known = platform.memo().find("mixing " + artifact.key); known && !known->empty()) return *known;
  }
  return "";
}

std::string wrong_mixing(const store::Store& store, platform::Platform& platform, const Manifest& installed) {
  for (const Artifact& artifact : installed.variants) {
    const std::string question = "mixing " + artifact.key;
    if (&artifact == installed.variants.data() || !artifact.mixing.rule.empty() || platform.memo().find(question))
      continue;
    const os::TempDir scratch;
    HeaderProbe probe{.box = platform.box(), .folder = scratch.path(), .seen_folder = scratch.path()};
    const auto as_probed = [&](const Manifest& package) {
      const fs::path prefix = store::home_root(store, package.directory()) / package.directory();
      probe.box.mounts.push_back(sandbox::Mount::read_only(prefix));
      const fs::path tree = package.tree(prefix, artifact.level);
      return ProbedTree{&package, &package.artifact_for(artifact.level), tree, tree};
    };
    const ProbedTree own = as_probed(installed);
    std::list<Manifest> manifests;
    std::vector<ProbedTree> dependencies;
    std::vector<Dependency> system;
    for (const Dependency& dependency : installed.dependencies) {
      if (dependency.directory.empty()) {
        system.push_back(dependency);
        platform.show_prefix(probe.box, dependency.system_prefix);
      } else if (auto found = store.find(dependency.directory)) {
        Manifest& package = manifests.emplace_back(std::move(*found));
        // As it will be once it is mended.
        const bool wrong = !wrong_mixing(store, platform, package).empty();
        for (size_t i = 1; wrong && i < package.variants.size(); ++i) package.variants[i].mixing.rule = Mixing::kBound;
        dependencies.push_back(as_probed(package));
      }
    }
    probe.box.mounts.push_back({sandbox::Mount::Kind::kWritable, scratch.path(), scratch.path()});
    const Artifact& baseline = installed.variants.front();
    Mixing mixing = find_mixing(probe, own, dependencies, system, baseline.level);
    const std::string header = audit::differing_header(baseline, store.prefix(installed), artifact, own.tree);
    if (!header.empty() && !artifact.library_dirs.empty()) mixing = {Mixing::kBound, header + " differs by level"};
    if (mixing.rule.empty()) continue;
    platform.memo().store(
        question, mixing.rule == Mixing::kFree
                      ? ""
                      : fmt::format("{} may meet code of another level, although {}", artifact.level, mixing.why));
  }
  return known_wrong_mixing(platform, installed);
}

}  // namespace bld::builder
