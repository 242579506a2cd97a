#include "store/verify.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "os/interrupt.hpp"
#include "store/derived.hpp"
#include "store/earlier_names.hpp"
#include "store/entry.hpp"

namespace bld::store {
namespace {

const char* kind_of(const FileEntry& entry) {
  return entry.is_file() ? "file" : entry.type == FileEntry::Type::kLink ? "link" : "folder";
}

// Empty if they are alike. An expected file with no digest may hold anything.
std::string difference(const FileEntry& expected, const FileEntry& found) {
  if (std::string_view(kind_of(expected)) != kind_of(found)) {
    return fmt::format("a {} in place of a {}", kind_of(found), kind_of(expected));
  }
  if (expected.target != found.target) return fmt::format("leads to {}, not {}", found.target, expected.target);
  if (!expected.sha256.empty() && expected.sha256 != found.sha256) {
    if (expected.size == found.size) return "other content";
    return fmt::format("other content, {} bytes in place of {}", found.size, expected.size);
  }
  return expected.mode == found.mode ? "" : fmt::format("mode {:o} in place of {:o}", found.mode, expected.mode);
}

// Every write moves a file's ctime, and no program can set it back.
std::pair<time_t, long> time_of_change(const fs::path& path) {
  const auto status = os::status_of(path, ::lstat);
  return {status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

// With `known`, a file is taken to have that entry's digest if it has its size.
FileEntry look_at(const fs::path& path, const FileEntry* known = nullptr) {
  const auto status = fs::symlink_status(path);
  if (fs::is_directory(status)) return {.type = FileEntry::Type::kFolder};
  if (fs::is_symlink(status)) return {.type = FileEntry::Type::kLink, .target = fs::read_symlink(path)};
  if (!fs::is_regular_file(status)) throw Error::failure("it is no file, folder or link");
  return {.mode = static_cast<unsigned>(status.permissions()),
          .size = fs::file_size(path),
          .sha256 = known != nullptr && known->size == fs::file_size(path) ? known->sha256 : os::sha256_file(path)};
}

// All that install() puts in a prefix, by path.
std::map<std::string, FileEntry> expected_entries(const Manifest& manifest, const fs::path& prefix) {
  std::map<std::string, FileEntry> entries;
  // The first entry for a path stays.
  const auto add = [&](fs::path path, const FileEntry& entry) {
    entries.emplace(path, entry);
    for (path = path.parent_path(); path.has_relative_path(); path = path.parent_path()) {
      if (!entries.emplace(path, FileEntry{.type = FileEntry::Type::kFolder}).second) break;
    }
  };
  for (const Artifact& artifact : manifest.variants) {
    const bool baseline = &artifact == manifest.variants.data();
    for (const FileEntry& file : artifact.files) {
      const bool moved = baseline && contains(manifest.launchers, file.path);
      add(moved ? baseline_file(prefix, file.path) : manifest.tree("", artifact.level) / file.path, file);
    }
    for (const FileEntry& file : artifact.root_files) add(kept_root_files("", artifact.level) / file.path, file);
    if (!baseline) add(variant_tree("", artifact.level), {.type = FileEntry::Type::kFolder});
  }
  for (const auto& [link, target] : unlisted_links(manifest, prefix))
    add(link, {.type = FileEntry::Type::kLink, .target = target});
  for (const FileEntry& file : expected_derived_files(prefix)) add(file.path, file);
  for (const auto& path : manifest.launchers) add(path, entries[std::string(kLevelChooser)]);
  add(kManifestFile, {.mode = 0644});
  return entries;
}

void check_entries(const std::map<std::string, FileEntry>& expected, const fs::path& prefix, bool quick,
                   std::vector<Problem>& problems) {
  const auto manifest = os::status_of(prefix / kManifestFile);
  const std::pair installed(manifest.st_mtim.tv_sec, manifest.st_mtim.tv_nsec);
  const auto look = [&](const std::string& path, const FileEntry& entry) {
    FileEntry found = look_at(prefix / path, quick && time_of_change(prefix / path) < installed ? &entry : nullptr);
    // A root may have been opened to a group, or made read-only.
    if (quick && ((found.mode ^ entry.mode) & S_IXUSR) == 0) found.mode = entry.mode;
    return found;
  };
  for (const auto& [path, entry] : expected) {
    os::throw_if_interrupted();
    try {
      if (!fs::exists(fs::symlink_status(prefix / path))) {
        problems.push_back({path, "missing"});
      } else if (std::string detail = difference(entry, look(path, entry)); !detail.empty()) {
        problems.push_back({path, "changed", std::move(detail)});
      }
    } catch (const std::exception& error) {
      problems.push_back({path, "unreadable", error.what()});
    }
  }
  using Walk = fs::recursive_directory_iterator;
  for (Walk walk(prefix, fs::directory_options::skip_permission_denied); walk != Walk(); ++walk) {
    const std::string path = walk->path().lexically_relative(prefix);
    if (path == layout::kCatalog) continue;
    // Python leaves these wherever it may write.
    if (expected.contains(path) || has_text("/" + path + "/", "/__pycache__/")) continue;
    problems.push_back({path, "extra"});
    walk.disable_recursion_pending();
  }
}

void check_surroundings(const Store& store, const Manifest& manifest, std::vector<Problem>& problems) {
  // A package of an upstream root relies on that root.
  const fs::path home = home_root(store, manifest.directory());
  if (!is_installed_for(manifest, home)) {
    problems.push_back({std::string(kManifestFile), "changed", "it was installed for the root " + manifest.root});
  }
  std::map<fs::path, std::string> needed;
  for (const Artifact& artifact : manifest.variants)
    needed[home / artifact.padding] = "its binaries name the root by this link";
  for (const auto& below : manifest.dependency_directories()) needed[home / below / kManifestFile] = "a dependency";
  for (const auto& kept : manifest.kept()) needed[home / kept / kManifestFile] = "its files name this package";
  for (const auto& [name, successor] : needed_names(manifest)) {
    needed[home / name / kManifestFile] = "its files name this earlier prefix";
    if (!std::ranges::includes(files_behind(store, successor), files_behind(Store(home), name)))
      problems.push_back({home / name, "changed", "its files name this earlier prefix, which now has other files"});
  }
  for (const Artifact& artifact : manifest.variants) {
    if (!artifact.has_replaced_hashes) continue;
    problems.push_back({manifest.tree("", artifact.level) / ".", "changed",
                        artifact.level + " was restamped by bld 0.1.0, which may have corrupted its files"});
  }
  // Other packages may have written to these since.
  for (const FileEntry& file : manifest.variants.front().root_files) {
    if (file.is_file() && !os::is_present(home / kMergedFiles / file.path))
      needed[home / file.path] = "its %post wrote it";
  }
  std::error_code unknown;
  for (const auto& [path, why] : needed) {
    if (!fs::exists(path, unknown)) problems.push_back({path, "missing", why});
  }
}

void check_providers(const Store& store, const Manifest& manifest, std::vector<Problem>& problems) {
  std::vector<Manifest> dependencies;
  try {
    for (const auto& below : manifest.dependency_directories()) dependencies.push_back(store.find(below).value());
  } catch (const std::exception&) {
    return;  // its own turn reports it, and without it we cannot tell what the host must give
  }
  std::set<std::string> told;
  for (const Artifact& artifact : manifest.variants) {
    for (const Manifest& dependency : dependencies) {
      const Artifact& used = dependency.artifact_for(artifact.level);
      const auto recorded = artifact.reads.find(PackageRead{"files", dependency.name, used.level}.key());
      const bool has_changed = recorded != artifact.reads.end()
                                   ? recorded->second != used.files_state()
                                   : artifact.observed < used.observed && used.observed == Observed::kAll;
      if (has_changed && told.insert(dependency.name).second)
        problems.push_back({store.prefix(dependency), "changed", "a dependency that was rebuilt since"});
    }
    if (!manifest.image().empty()) continue;
    for (const HostNeed& need : host_needs(store, manifest, artifact, dependencies)) {
      const std::string problem = host_problem(need, manifest);
      if (!problem.empty() && told.insert(need.library).second) problems.push_back({need.library, "missing", problem});
    }
  }
}

}  // namespace

std::vector<Problem> verify(const Store& store, const fs::path& directory, bool own_files_only) {
  const fs::path prefix = store.root() / directory;
  std::optional<Manifest> manifest;
  std::map<std::string, FileEntry> expected;
  try {
    manifest = store.find(directory);
    if (!manifest) return {{std::string(kManifestFile), "missing"}};
    expected = expected_entries(*manifest, prefix);
  } catch (const std::exception& error) {
    return {{std::string(kManifestFile), "unreadable", error.what()}};
  }
  std::vector<Problem> problems;
  check_entries(expected, prefix, own_files_only, problems);
  if (own_files_only) return problems;
  const bool readable = problems.empty();
  check_surroundings(store, *manifest, problems);
  if (readable) check_providers(store, *manifest, problems);
  return problems;
}

std::vector<Problem> compare_files(const std::vector<FileEntry>& expected, const std::vector<FileEntry>& found) {
  std::vector<Problem> problems;
  for (auto a = expected.begin(), b = found.begin(); a != expected.end() || b != found.end();) {
    if (b == found.end() || (a != expected.end() && a->path < b->path)) {
      problems.push_back({(a++)->path, "missing"});
    } else if (a == expected.end() || b->path < a->path) {
      problems.push_back({(b++)->path, "extra"});
    } else {
      if (std::string detail = difference(*a, *b); !detail.empty()) problems.push_back({a->path, "changed", detail});
      ++a;
      ++b;
    }
  }
  return problems;
}

void require_intact(const Store& store, const fs::path& directory) {
  const std::vector<Problem> problems = verify_own_files(store, directory);
  if (problems.empty()) return;
  const Problem& first = problems.front();
  const std::string name = package_of(directory);
  throw Error::failure("its dependency {} is damaged: {} is {}", name, (store.root() / directory / first.path).string(),
                       first.kind)
      .hint(fmt::format("'bld verify {0}' shows all of it, and 'bld build --rebuild {0}' replaces the package", name));
}

void require_own_place(const Store& store, const fs::path& directory) {
  const fs::path prefix = store.root() / directory;
  std::error_code dangling;
  if (!fs::exists(prefix, dangling) || os::is_present(prefix / kManifestFile)) return;
  if (os::is_real_folder(prefix) && fs::is_empty(prefix)) return;
  throw Error::failure("{} is in the way of {}, and has no manifest of bld's", prefix.string(), package_of(directory))
      .hint("move it away, or choose another --root");
}

fs::path new_rescue_place(const Store& store, const std::string& name) {
  for (int number = 1;; ++number) {
    fs::path place = store.own_folder() / "rescued" / fmt::format("{}.{}", name, number);
    if (!os::is_present(place)) return place;
  }
}

void rescue_foreign_files(const Store& store, const fs::path& directory, const Warn& warn) {
  const fs::path prefix = store.root() / directory;
  if (fs::is_symlink(prefix) || !os::is_present(prefix / kManifestFile)) return;
  Strings paths;
  for (const Problem& problem : verify_own_files(store, directory)) {
    // Without its manifest, nothing of it is known to be bld's.
    if (problem.path == kManifestFile && problem.kind == "unreadable") paths = {"."};
    if (problem.kind == "extra" || problem.kind == "changed") paths.push_back(problem.path);
  }
  if (paths.empty()) return;
  const fs::path place = new_rescue_place(store, package_of(directory) + "-" + prefix.filename().string());
  // By hard links, which need no room on a full disk. The prefix stays as it is for builds that still use it.
  for (const auto& path : paths) {
    os::make_folders((place / path).parent_path());
    Strings names{""};
    if (os::is_real_folder(prefix / path)) append(names, os::list_tree(prefix / path));
    for (const auto& name : names) {
      const fs::path relative = name.empty() ? fs::path(path) : fs::path(path) / name;
      const auto status = fs::symlink_status(prefix / relative);
      if (fs::is_directory(status)) os::make_folders(place / relative);
      if (fs::is_symlink(status)) fs::copy_symlink(prefix / relative, place / relative);
      if (fs::is_regular_file(status)) os::link_or_copy(prefix / relative, place / relative);
    }
  }
  warn(fmt::format("{} held files that bld did not make, such as {}; they are now in {}", prefix.string(),
                   paths.front(), place.string()));
}

}  // namespace bld::store
