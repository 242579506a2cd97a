#include "store/store.hpp"
#include <fmt/format.h>
#include "store/earlier_names.hpp"

namespace bld::store {
namespace {

constexpr std::string_view kRootFormat = "1";
constexpr size_t kReserveBytes = 65536;

std::vector<fs::path> subfolders(const std::vector<fs::path>& folders) {
  std::vector<fs::path> found;
  for (const auto& folder : folders) {
    for (const auto& entry : entries_of(folder)) {
      std::error_code unreadable;
      if (!entry.filename().string().starts_with('.') && fs::is_directory(entry, unreadable)) found.push_back(entry);
    }
  }
  return found;
}

}  // namespace

bool is_installed_for(const Manifest& manifest, const fs::path& root) {
  std::error_code gone;
  return manifest.root == root || fs::equivalent(manifest.root, root, gone);
}

Store::Store(fs::path root, const std::vector<fs::path>& upstreams) : root_(std::move(root)), own_(root_ / ".bld") {
  for (const fs::path& upstream : upstreams) upstreams_.emplace_back(upstream);
  const auto format = os::read_if_exists(own_ / "format");
  if (format && (trim(*format).empty() || trim(*format).find_first_not_of("0123456789") != std::string::npos)) {
    throw Error::usage("the file that names the root's format is damaged")
        .at({own_ / "format"})
        .hint("delete it, and check the packages with 'bld verify'");
  }
  if (format && trim(*format) != kRootFormat) {
    throw Error::usage("the root has format {}, and this bld reads format {}", trim(*format), kRootFormat)
        .at({own_ / "format"})
        .hint("use a newer bld, or another --root");
  }
}

Store Store::for_elsewhere(fs::path root, fs::path final_root) {
  Store store(std::move(root));
  store.final_root_ = std::move(final_root);
  return store;
}

std::optional<Manifest> Store::find(const fs::path& directory) const {
  const fs::path file = root_ / directory / kManifestFile;
  const auto text = os::read_if_exists(file);
  if (!text || is_earlier_name(root_ / directory)) return std::nullopt;
  try {
    return read_manifest(*text, file);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::kUsage) throw;
    throw error.hint(fmt::format("remove {} and build it again", shell_quote((root_ / directory).string())));
  }
}

std::vector<fs::path> Store::package_folders() const { return subfolders(subfolders(subfolders({root_}))); }

std::vector<fs::path> Store::directories(const std::string& name) const {
  const auto is_other = [&](const fs::path& folder) { return !name.empty() && folder.filename() != name; };
  std::vector<fs::path> found;
  for (const auto& prefix : subfolders(without(package_folders(), is_other))) {
    if (os::is_present(prefix / kManifestFile) && !is_earlier_name(prefix))
      found.push_back(prefix.lexically_relative(root_));
  }
  return found;
}

std::vector<Manifest> Store::list(const std::string& name) const {
  std::vector<Manifest> manifests;
  for (const auto& directory : directories(name)) {
    if (auto manifest = find(directory)) manifests.push_back(std::move(*manifest));
  }
  return manifests;
}

void Store::create() const {
  if (os::is_present(own_ / "format")) return keep_reserve();
  try {
    os::make_folders(own_);
  } catch (const fs::filesystem_error& failure) {
    throw Error::failure("cannot make the root {}: {}", root_.string(), failure.code().message())
        .hint("choose a folder that you can write to, with --root or 'root' in build.yaml");
  }
  os::write_file(own_ / "format", fmt::format("{}\n", kRootFormat));
  os::sync_tree(own_ / "format");
  keep_reserve();
}

void Store::keep_reserve() const {
  if (os::is_present(own_ / "reserve")) return;
  // If the disk is full or read-only, the write that matters will say so.
  if_possible([&] { os::write_file(own_ / "reserve", std::string(kReserveBytes, '\n')); });
}

void Store::release_reserve() const { fs::remove(own_ / "reserve"); }

void Store::mark_requested(const Manifest& manifest, const Strings& companions) const {
  // A read-only root can still answer that nothing is to be done.
  if (!is_writable()) return;
  const std::string text = join(companions, "\n");
  if (os::read_if_exists(request_file(manifest)) != text) os::write_file(request_file(manifest), text);
}

void Store::keep_for(const std::string& arch, const std::string& target, const Strings& directories) const {
  const fs::path file = own_ / "unfinished" / (arch + "-" + target);
  if (is_writable()) directories.empty() ? void(fs::remove(file)) : os::write_file(file, join(directories, "\n"));
}

Strings Store::kept_for_targets() const {
  Strings directories;
  for (const fs::path& file : entries_of(own_ / "unfinished")) append(directories, lines(os::read_or_empty(file)));
  return directories;
}

}  // namespace bld::store
