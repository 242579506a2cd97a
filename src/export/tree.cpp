#include "export/tree.hpp"

#include <fmt/format.h>

#include <set>

#include "base/error.hpp"
#include "base/layout.hpp"
#include "cache/publish.hpp"
#include "export/scratch.hpp"
#include "fetch/archive_streams.hpp"
#include "release/release.hpp"
#include "relocate/relocate.hpp"
#include "report/console.hpp"
#include "store/artifact.hpp"
#include "store/current.hpp"
#include "store/install.hpp"
#include "store/lease.hpp"
#include "store/verify.hpp"

namespace bld::exports {
namespace {

// What differs between two builds that give the same files.
void forget_circumstances(Artifact& artifact) {
  artifact.seconds.clear();
  artifact.check_memory = 0;
  artifact.audit.cache_hits = artifact.audit.cache_misses = artifact.audit.other_hits = artifact.audit.other_misses = 0;
}

void stage_package(const store::Store& from, Manifest manifest, const store::Store& to, const TreeRequest& request) {
  for (const store::Problem& problem : store::verify_own_files(from, manifest.directory())) {
    if (problem.kind == "extra") continue;
    throw Error::failure(
        fmt::format("{} of {} is {}, so nothing is exported", problem.path, manifest.name, problem.kind))
        .hint(fmt::format("'bld build --rebuild {}' replaces the package", manifest.name));
  }
  cache::hide_credentials(manifest);
  const os::TempDir scratch(to.own_folder());
  std::vector<store::StagedArtifact> artifacts;
  for (const Artifact& artifact : manifest.variants) {
    cache::require_no_secret(from, manifest, artifact);
    relocate::check_move(manifest, artifact, request.at, request.force_relocation);
    store::StagedArtifact& staged =
        artifacts.emplace_back(store::extract_artifact(from, manifest, artifact, scratch / artifact.level));
    relocate::move(staged.artifact, staged.tree(), staged.root_files(), manifest, request.at);
    forget_circumstances(staged.artifact);
  }
  store::install(
      to, manifest, std::move(artifacts), request.libexec / "bld-launcher", [](const std::string&) {}, request.system);
}

bool is_scratch(const std::string& name) {
  const Strings parts = split(name, '/');
  return parts.size() > 1 && parts[0] == ".bld" &&
         !contains(words("format requested builds.json superseded short merged"), parts[1]);
}

// Gives the stage the deployed root's shared files, and links to its prefixes, so that an install goes as it would
// there.
void mirror(const fs::path& deployed, const fs::path& folder) {
  for (fs::recursive_directory_iterator walk(deployed), end; walk != end; ++walk) {
    const fs::path name = walk->path().lexically_relative(deployed);
    const bool is_folder = fs::is_directory(walk->symlink_status());
    const bool is_prefix = is_folder && os::is_present(walk->path() / store::kManifestFile);
    if (is_prefix || is_scratch(name)) walk.disable_recursion_pending();
    if (is_scratch(name)) continue;
    is_prefix   ? fs::create_directory_symlink(walk->path(), folder / name)
    : is_folder ? void(fs::create_directory(folder / name))
                : os::copy_tree(walk->path(), folder / name);
  }
}

bool is_deployed(const Manifest& manifest, const TreeRequest& request) {
  const std::optional<Manifest> there = store::find_deployed(request.over, manifest.directory(), {});
  if (!there || there->hash != manifest.hash) return false;
  if (std::ranges::includes(there->files_states(), manifest.files_states())) return true;
  if (std::ranges::includes(manifest.files_states(), there->files_states())) return false;
  throw Error::failure(fmt::format("{} has another build of {}, which is in use there", request.over.string(),
                                   manifest.directory().string()))
      .hint(fmt::format("build in a new root with --upstream {}, and export from there",
                        shell_quote(request.over.string())));
}

// Leaves what the deployed root lacks or has otherwise, and the folders on the way to that.
void keep_news(Strings& names, const fs::path& folder, const fs::path& deployed) {
  std::set<std::string> kept;
  for (const auto& name : names) {
    const auto file = store::RootFile::read(folder / name);
    const bool is_mirrored = file && file->link && file->bytes == deployed / name;
    if (is_mirrored || (os::is_present(deployed / name) && file == store::RootFile::read(deployed / name))) continue;
    for (fs::path part = name; !part.empty() && kept.insert(part).second;) part = part.parent_path();
  }
  std::erase_if(names, [&](const std::string& name) { return !kept.contains(name); });
}

}  // namespace

Strings stage_root(const store::Store& store, const std::vector<Manifest>& packages, const TreeRequest& request,
                   const fs::path& folder) {
  cache::require_fit_to_share(packages, request.allow_unsandboxed, "exported");
  const store::Store staged = store::Store::for_elsewhere(folder, request.at);
  fs::create_directories(folder);
  if (!request.over.empty()) mirror(request.over, folder);
  staged.create();
  std::vector<store::Build> builds;
  report::Console console(packages.size());
  for (const Manifest& manifest : packages) {
    const report::Console::Step step(console, {manifest.name, "", "stage"});
    if (!is_deployed(manifest, request)) {
      fs::remove(staged.prefix(manifest));
      stage_package(store, manifest, staged, request);
    }
    if (contains(request.targets, manifest.hash)) staged.mark_requested(manifest);
    builds.push_back({manifest.directory(), manifest.version, store::Standing::kOrdinary});
  }
  if (request.release.empty()) {
    store::record_builds(staged, builds);
  } else {
    const release::Release record = release::parse(request.release, "");
    release::adopt(staged, record);
    release::use(staged, record.name);
  }
  Strings names = os::list_tree(folder);
  std::erase_if(names, is_scratch);
  if (!request.over.empty()) keep_news(names, folder, request.over);
  return names;
}

Published write_tar(const store::Store& store, const std::vector<Manifest>& packages, const TreeRequest& request) {
  if (fs::is_directory(request.out))
    throw Error::usage(request.out.string() + " is a folder").hint("name a file, such as stack.tar");
  const Scratch scratch(request.out.parent_path());
  const Strings names = stage_root(store, packages, request, scratch / "root");
  os::write_file(scratch / "empty", "");
  std::set<std::string> prefixes;
  for (const Manifest& manifest : packages) prefixes.insert(manifest.directory());

  const bool compressed = contains(words(".gz .tgz .xz .bz2 .zst"), request.out.extension().string());
  fetch::Packer packer(scratch / "archive", compressed ? request.out : "plain.tar");
  store::HardLinks links = store::hard_links_within_folders(packages);
  report::Console console(
      static_cast<size_t>(std::ranges::count_if(names, [&](auto& name) { return prefixes.contains(name); })));
  std::optional<report::Console::Step> step;
  for (const auto& name : names) {
    if (prefixes.contains(name)) step.emplace(console, event::PhaseStarted{store::package_of(name), "", "pack"});
    packer.add(scratch / "root" / name, name, {.same_as = links[name], .keeps_file_mode = true});
    if (prefixes.contains(name) && !os::is_present(scratch / "root" / name / layout::kCatalog))
      packer.add(scratch / "empty", name + "/" + layout::kCatalog, {});
  }
  packer.finish();
  fs::rename(scratch / "archive", request.out);
  return {fs::file_size(request.out), "sha256:" + os::sha256_file(request.out)};
}

}  // namespace bld::exports
