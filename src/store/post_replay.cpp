#include "sandbox/sandbox.hpp"
#include "store/artifact.hpp"
#include "store/root_files.hpp"

namespace bld::store {
namespace {

constexpr int kPostSeconds = 600;

// Runs it in a root that has those files, with those prefixes read-only, and returns what is at the paths of `own`.
RootFiles run_post(const Store& store, const Manifest& manifest, const std::map<fs::path, fs::path>& prefixes,
                   const RootFiles& start, const RootFiles& own, const os::Sysroot& system) {
  using sandbox::Mount;
  const fs::path& root = store.final_root();
  const os::TempDir scratch(store.work_folder(manifest.name));
  fs::create_directory(scratch / "root");
  for (const auto& [path, file] : start) {
    if (file) file->write(scratch / "root", path);
  }
  sandbox::Box box{.mounts = {{Mount::Kind::kWritable, scratch / "root", root}}};
  if (system.is_image()) box.system = sandbox::image_system(system.image());
  for (const auto& [directory, prefix] : prefixes)
    box.mounts.push_back({Mount::Kind::kReadOnly, prefix, root / directory});
  box.env["RPM_INSTALL_PREFIX"] = box.env["CMS_INSTALL_PREFIX"] = root;
  // As under rpm, a failed command does not end it. So the edits of its own prefix, which is finished, do no harm.
  const std::string script =
      replace_all(replace_all(manifest.post, "${BLD_PREFIX}", (root / manifest.directory()).native()), "${BLD_ROOT}",
                  root.native());
  os::write_file(scratch / "post", "echo started\nexec >/dev/null 2>&1\numask 022\n" + script);
  box.mounts.push_back({Mount::Kind::kReadOnly, scratch / "post", "/.bld-post"});
  os::Command command = sandbox::wrap(box, {"/bin/bash", "/.bld-post"});
  command.timeout_seconds = kPostSeconds;
  const os::Result result = os::run(command);
  if (result.out.empty() || result.timed_out) throw Error::failure(result.timed_out ? "it does not end" : result.err);
  RootFiles left;
  for (const auto& entry : own) {
    // The script may have made a link that leads out of its root.
    make_real_folders(scratch / "root", fs::path(entry.first).parent_path());
    left[entry.first] = RootFile::read(scratch / "root" / entry.first);
  }
  return left;
}

}  // namespace

RootFiles replay_post(const Store& store, const Manifest& manifest, const fs::path& staged, const RootFiles& own,
                      const RootFiles& present, const os::Sysroot& system) {
  std::map<fs::path, fs::path> prefixes{{manifest.directory(), staged}};
  for (const auto& below : manifest.dependency_directories()) prefixes.emplace(below, store.root() / below);
  const RootFiles alone = run_post(store, manifest, prefixes, {}, own, system);
  // It may choose the newest of the versions that are installed.
  for (const fs::path& other : store.directories(manifest.name)) prefixes.emplace(other, store.root() / other);
  return without(run_post(store, manifest, prefixes, present, own, system),
                 [&](const auto& entry) { return alone.at(entry.first) != own.at(entry.first); });
}

}  // namespace bld::store
