#include "store/current.hpp"

#include <fmt/format.h>

namespace bld::store {
namespace {

fs::path current_file(const Store& store, const fs::path& directory) {
  return store.own_folder() / "current" / *directory.begin() / package_of(directory);
}

// A site may have written one of its own.
bool is_our_modulerc(const std::string& text, const std::string& name) {
  return std::ranges::all_of(lines(text), [&](const std::string& line) {
    return line == "#%Module1.0" || line.starts_with(fmt::format("module-version \"{}/", name));
  });
}

}  // namespace

void make_current(const Store& store, const Manifest& manifest) {
  const std::string directory = manifest.directory();
  if (!store.is_writable() || is_current(store, manifest)) return;
  const fs::path folder = fs::path(kModuleFolder) / manifest.name;
  const fs::path own = store.prefix(manifest) / folder;
  os::make_folders(store.root() / folder);
  std::error_code taken;
  for (const std::string& name : {manifest.full_version, manifest.full_version + ".lua"}) {
    const fs::path link = store.root() / folder / name;
    if (fs::is_symlink(link)) fs::remove(link);
    if (fs::exists(own / name)) fs::create_symlink(fs::path("../../..") / directory / folder / name, link, taken);
  }
  const fs::path modulerc = store.root() / folder / ".modulerc";
  const auto names = os::read_if_exists(own / ".modulerc");
  if (names && is_our_modulerc(os::read_if_exists(modulerc).value_or(""), manifest.name)) {
    os::write_file(modulerc, fmt::format("{} default\n", trim(*names)));
  }
  os::write_file(current_file(store, directory), directory);
}

bool is_current(const Store& store, const Manifest& manifest) {
  return os::read_if_exists(current_file(store, manifest.directory())) == manifest.directory().string();
}

void withdraw_modules(const Store& store, const fs::path& directory) {
  if (os::read_if_exists(current_file(store, directory)) == directory.string())
    fs::remove(current_file(store, directory));
  const fs::path folder = store.root() / kModuleFolder / package_of(directory);
  for (const fs::path& entry : entries_of(folder)) {
    if (fs::is_symlink(entry) && !fs::exists(entry)) fs::remove(entry);
  }
  const std::string modulerc = os::read_if_exists(folder / ".modulerc").value_or("");
  if (has_text(modulerc, "/" + directory.filename().string() + "\"") &&
      is_our_modulerc(modulerc, package_of(directory)))
    fs::remove(folder / ".modulerc");
  for (const fs::path& empty : {folder, folder.parent_path(), folder.parent_path().parent_path()})
    ::rmdir(empty.c_str());
}

}  // namespace bld::store
