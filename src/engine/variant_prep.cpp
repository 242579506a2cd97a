// The build folder after a slow %prep is kept beside the compile cache, for the next build of the package.
#include "base/secrets.hpp"
#include "engine/compile_cache.hpp"
#include "engine/lineage.hpp"
#include "engine/variant_build.hpp"
#include "os/stopwatch.hpp"
#include "platform/recall.hpp"
#include "rpmspec/commands.hpp"
#include "store/artifact.hpp"

namespace bld::engine {
namespace {

constexpr double kSlowPrepSeconds = 2;
constexpr std::uintmax_t kLargestKeptPrep = 200'000'000;

bool only_unpacks(const std::string& script) {
  return std::ranges::all_of(lines(script), [](const std::string& line) {
    const Strings parts = words(line);
    return parts.empty() || parts[0].starts_with('#') ||
           contains(words("rm mkdir cd bld_unpack bld_patch bld_sed"), parts[0]);
  });
}

// Its result could not be kept, and watching a configure script is slow.
bool compiles(const std::string& script) {
  return std::ranges::any_of(lines(script), [](const std::string& line) {
    return std::ranges::any_of(rpmspec::commands_in(line), [](const Strings& command) {
      return contains(words("configure cmake meson"), fs::path(command[0]).filename().string());
    });
  });
}

bool is_too_large(const fs::path& folder) {
  std::uintmax_t bytes = 0;
  for (const auto& name : os::regular_files(folder)) bytes += fs::file_size(folder / name);
  return bytes > kLargestKeptPrep;
}

}  // namespace

bool VariantBuild::take_kept_prep(const std::string& key) const {
  const fs::path kept = kept_preps(job_.settings) / package_.name / variant_.level / key;
  const std::optional<std::string> digest = platform::Recall(machine_.platform.memo()).find("prep " + key);
  if (!digest || !fs::is_directory(kept)) return false;
  try {
    os::remove_tree(workspace_.build_folder());
    os::copy_tree(kept, workspace_.build_folder());
    if (os::sha256_tree(workspace_.build_folder()) == *digest) return true;
  } catch (const Error&) {
    // Another run is replacing it.
  } catch (const fs::filesystem_error&) {
    // Likewise.
  }
  workspace_.start_over();
  return false;
}

std::string VariantBuild::keep_prep(const std::string& key, const std::vector<os::Access>& accesses) const {
  const fs::path folder = workspace_.build_folder();
  const sandbox::Box box = workspace_.box(true);
  audit::Given given = given_to(job_, recipe_, workspace_);
  for (const os::Access& access : accesses) {
    const bool is_outside = access.writes() && !os::is_within(access.path, workspace_.paths().build) &&
                            !os::is_within(access.path, "/tmp") && !os::is_within(access.path, "/dev");
    if (access.kind == os::Access::Kind::kUnknown) return "it could not be traced";
    // It may have left something for a later section.
    if (is_outside &&
        (!os::is_within(access.path, kSandboxWork) || os::is_within(access.path, workspace_.paths().sources)))
      return "it wrote " + access.path;
    if (access.kind == os::Access::Kind::kRead && access.found_file() && sandbox::shows_host_path(box, access.path))
      given.paths.emplace_back(access.path);
  }
  if (os::is_present(workspace_.shim_folder() / shim_format::kLogFile)) return "it ran a compiler";
  if (!fs::is_empty(workspace_.folder() / "files/tmp") || os::is_present(workspace_.stage().tree()))
    return "it left files outside the build folder";
  if (is_too_large(folder)) return "its files are too large";

  const std::vector<FileEntry> files = store::scan_tree(folder, machine_.store.root());
  const Stamps labels = labels_of(artifact_.lineage);
  const audit::StampedTree tree{folder, files, labels};
  if (std::ranges::any_of(files, &FileEntry::holds_root) || audit::holds_a_hash(tree)) return "its files name a prefix";
  if (std::string hiding_place = audit::hiding_place(tree, package_.hash, given); !hiding_place.empty())
    return hiding_place;
  const fs::path place = kept_preps(job_.settings) / package_.name / variant_.level;
  os::remove_tree(place);
  const os::TempDir scratch(place);
  os::copy_tree(folder, scratch / "build");
  fs::rename(scratch / "build", place / key);
  platform::Recall(machine_.platform.memo()).store({{"prep " + key, os::sha256_tree(folder)}}, accesses, box);
  return "";
}

Outcome VariantBuild::prep() {
  const BuildSettings& settings = job_.settings;
  const bool may_keep = settings.compile_cache && !artifact_.lineage.recipe.empty() &&
                        artifact_.lineage.obstacle.empty() && !package_.sees_specs && !knows_secrets() &&
                        !only_unpacks(recipe_.prep) && !compiles(recipe_.prep) &&
                        !is_too_large(workspace_.unpacked_folder());
  if (!may_keep) return section("prep", recipe_.prep);
  return phases_.run_logged("prep", [&] {
    const std::string key = prep_digest(job_, variant_, for_one_job_, workspace_, artifact_.lineage);
    if (take_kept_prep(key)) {
      os::append_file(workspace_.log(), "bld: %prep is that of an earlier build\n");
      return Outcome();
    }
    const os::Stopwatch clock;
    const Outcome outcome = sections_.run_observed("prep", recipe_.prep);
    // Without that warning, a later build would hide an edit that does nothing.
    if (!outcome.ok() || clock.seconds() < kSlowPrepSeconds || !settings.private_compile_cache.empty() ||
        sections_.has_warned())
      return outcome;
    try {
      if (const std::string obstacle = keep_prep(key, sections_.observed()); !obstacle.empty())
        os::append_file(workspace_.log(), "bld: %prep is not kept for the next build: " + obstacle + "\n");
    } catch (const Error&) {
      // It only saves time.
    } catch (const fs::filesystem_error&) {
      // Likewise.
    }
    return outcome;
  });
}

}  // namespace bld::engine
