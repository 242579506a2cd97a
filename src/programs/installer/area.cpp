#include "programs/installer/area.hpp"

#include <fmt/format.h>

#include "env/script.hpp"
#include "release/release.hpp"
#include "relocate/relocate.hpp"
#include "store/current.hpp"
#include "store/delivery.hpp"
#include "store/lease.hpp"
#include "store/store.hpp"
#include "store/verify.hpp"

namespace bld::installer {
namespace {

constexpr std::string_view kWrittenBy = "# Written by install.sh. Source it";

void print_warning(const std::string& text) { fmt::print(stderr, "warning: {}\n", text); }

void check_target(const fs::path& target) {
  const bool usable =
      !os::is_present(target) || (fs::is_directory(target) && (fs::is_empty(target) || fs::exists(target / ".bld")));
  if (!usable) {
    throw Error::usage(fmt::format("{} exists, and is neither an empty folder nor a dev area", target.string()))
        .hint("choose another TARGET");
  }
  for (const char* name : {"env.sh", "env.csh"}) {
    if (const auto text = os::read_if_exists(target / name); text && !text->starts_with(kWrittenBy)) {
      throw Error::usage(fmt::format("install.sh did not write {}", (target / name).string())).hint("move it away");
    }
  }
}

void check_entry(const store::Entry& entry, const AreaRequest& request) {
  try {
    relocate::check_move(entry.manifest, entry.artifact(), request.target, request.force_relocation);
  } catch (const Error& error) {
    throw error.kind() == Error::Kind::kUsage ? error.hint("choose another TARGET") : error;
  }
  try {
    if (request.check_host) store::check_host(entry);
  } catch (const Error& error) {
    throw error.note("it was built for " + entry.manifest.arch).hint("--skip-host-check installs it all the same");
  }
}

// A copy of what was written tells the next install whether the user has edited the file.
void write_area_file(const store::Store& store, const fs::path& name, const std::string& text) {
  const fs::path copy = store.own_folder() / "area" / name;
  const auto there = os::read_if_exists(store.root() / name);
  const auto written = os::read_if_exists(copy);
  if (there && there != text && there != written) {
    const fs::path place = store::new_rescue_place(store, name.filename());
    os::write_file(place, *there);
    print_warning(
        fmt::format("{} was not as install.sh wrote it; it is now {}", (store.root() / name).string(), place.string()));
  }
  if (there != text) os::write_file(store.root() / name, text);
  if (written != text) os::write_file(copy, text);
}

void write_area_files(const std::vector<Manifest>& manifests, const store::Store& store) {
  std::vector<store::Build> builds;
  for (const Manifest& manifest : manifests) {
    for (const fs::path& file : store::entries_of(store.prefix(manifest) / kToolfileFolder)) {
      if (fs::is_regular_file(file)) write_area_file(store, kToolfileFolder / file.filename(), os::read_file(file));
    }
    builds.push_back({manifest.directory(), manifest.version, store::Standing::kOrdinary});
  }
  store::record_builds(store, builds);
  const env::Selection selection = env::Selection::of(manifests, store.root());
  const std::string head = std::string(kWrittenBy) + ".\n";
  // env.sh comes last: an area that has it is whole.
  write_area_file(store, "env.csh", head + env::script(env::Shell::kCsh, selection));
  write_area_file(store, "env.sh", head + env::script(env::Shell::kSh, selection));
}

// Dependencies first.
std::vector<Manifest> deployed_packages(const store::BundleIndex& index) {
  std::vector<Manifest> packages;
  for (const auto& [directory, states] : index.deployed) {
    std::optional<Manifest> found = store::find_deployed(index.over, directory, states);
    if (!found || !store::is_installed_for(*found, index.over)) {
      throw Error::failure(
          fmt::format("the bundle uses {} of {}, and this machine lacks that build", directory, index.over))
          .hint("mount that root, or ask for a bundle that was made without --over");
    }
    packages.push_back(std::move(*found));
  }
  std::ranges::stable_sort(packages, {}, [](const Manifest& manifest) { return manifest.dependencies.size(); });
  return packages;
}

size_t fill_area(const store::BundleIndex& index, const AreaRequest& request, const store::Store& store,
                 std::vector<Manifest> packages) {
  const store::Incoming incoming(store);
  os::write_file(incoming / "launcher", request.source.read(store::kBundleLauncher, index.launcher_sha256));
  const auto get = [&](const store::Entry& entry, const fs::path& scratch) {
    return request.source.get(entry.archive_name(), scratch);
  };
  if (!index.release.empty()) {
    const size_t added = release::install(store, index, get, incoming / "launcher");
    // Its users have no bld with which to choose it.
    release::use(store, release::parse(index.release, store::kBundleIndex).name);
    return added;
  }
  for (const Manifest& manifest : packages) store::link_upstream(store, manifest);
  const store::Delivery delivery(store, index.entries, get, incoming / "launcher");
  append(packages, delivery.packages);
  for (const Manifest& manifest : packages) {
    if (contains(index.targets, manifest.name)) store.mark_requested(manifest);
  }
  write_area_files(packages, store);
  return delivery.added;
}

// Leaves the target as it was found: empty, or absent with the folders above it that were made for it.
void undo_area(const fs::path& target, const fs::path& first_existing) {
  for (const auto& entry : fs::directory_iterator(target)) os::remove_tree(entry.path());
  std::error_code in_use;
  for (fs::path folder = target; folder != first_existing; folder = folder.parent_path()) fs::remove(folder, in_use);
}

}  // namespace

size_t make_area(const store::BundleIndex& index, const AreaRequest& request) {
  const fs::path& target = request.target;
  for (const store::Entry& entry : index.entries) check_entry(entry, request);
  const std::vector<Manifest> deployed = deployed_packages(index);
  check_target(target);
  const store::Store store(target);
  fs::path first_existing = target;
  while (!os::is_present(first_existing)) first_existing = first_existing.parent_path();
  const bool was_root = os::is_present(target / ".bld");
  try {
    store.create();
  } catch (const Error& error) {
    throw error.hint("choose a TARGET that you can write to");
  }

  const os::FileLock lock(store.lock_file(".installer"), store::say_waiting("installing there"));
  const bool fresh = !was_root && store.list().empty();
  try {
    return fill_area(index, request, store, deployed);
  } catch (...) {
    if (fresh) undo_area(target, first_existing);
    throw;
  }
}

}  // namespace bld::installer
