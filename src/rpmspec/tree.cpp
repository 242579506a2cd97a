#include "rpmspec/tree.hpp"

#include <fmt/format.h>

#include "rpmspec/syntax.hpp"

namespace bld::rpmspec {

Tree::Tree(std::vector<fs::path> folders) : folders_(std::move(folders)) {
  for (const fs::path& folder : folders_) {
    auto& top = tops_.emplace_back();
    top.insert(".");
    std::error_code missing;
    for (const auto& entry : fs::directory_iterator(folder, missing)) top.insert(entry.path().filename());
  }
}

std::optional<Found> Tree::find(const Strings& names) const {
  for (size_t index = 0; index < folders_.size(); ++index) {
    const fs::path& folder = folders_[index];
    for (const auto& name : names) {
      if (!tops_[index].contains(std::string_view(name).substr(0, name.find('/')))) continue;
      if (::access((folder.native() + "/" + name).c_str(), F_OK) == 0) return Found{folder, name};
    }
  }
  return std::nullopt;
}

std::optional<Found> Tree::find_spec(const std::string& package) const {
  return find({package + "/spec", package + ".spec"});
}

Found Tree::find_for(const std::string& package, const std::string& name, const std::string& ending) const {
  if (name.empty() || !stays_inside(name)) {
    throw Error::usage(fmt::format("'{}' is not a path inside the spec folders", name));
  }
  if (auto found = find({package + "/" + name + ending, name + ending})) return *found;
  if (auto found = find({package + "/" + name, name})) return *found;
  throw Error::usage(
      fmt::format("there is no file '{}{}' in the spec folders", name, name.ends_with(ending) ? "" : ending))
      .hint(fmt::format("put it beside the spec, or in the folder '{}' there", package));
}

FilePtr Tree::load(const Found& found) const {
  const std::string path = found.folder.native() + "/" + found.name;
  const std::lock_guard lock(mutex_);
  FilePtr& file = files_[path];
  if (file) return file;
  if (!fs::is_regular_file(path)) throw Error::usage(fmt::format("{} is not a plain file", path));
  file = std::make_shared<const File>(path, found.name, os::MappedFile(path).bytes());
  return file;
}

std::string Tree::digest(const fs::path& path) const {
  std::unique_lock lock(mutex_);
  if (const auto known = digests_.find(path); known != digests_.end()) return known->second;
  lock.unlock();
  std::string fresh = source_content(path);
  lock.lock();
  return digests_.try_emplace(path, std::move(fresh)).first->second;
}

Strings Tree::spec_names() const {
  std::set<std::string> names;
  for (const fs::path& folder : folders_) {
    std::error_code missing;
    for (const auto& entry : fs::directory_iterator(folder, missing)) {
      if (entry.path().filename().native().starts_with('.')) continue;
      if (entry.path().extension() == ".spec") names.insert(entry.path().stem());
      if (entry.is_directory(missing) && os::is_present(entry.path() / "spec")) names.insert(entry.path().filename());
    }
  }
  return {names.begin(), names.end()};
}

std::string source_content(const fs::path& path) {
  const auto status = fs::status(path);
  const bool executable =
      fs::is_regular_file(status) && (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
  return os::sha256_tree(path) + (executable ? " x" : "");
}

void check_path_word(std::string_view what, std::string_view text) {
  constexpr size_t kLongest = 200;
  if (text.size() <= kLongest && is_word(text, "_.+-~") && is_name_char(text[0])) return;
  throw Error::usage(fmt::format("'{}' is not a valid {}", text, what))
      .hint(has_text(text, "%")
                ? "it holds a macro that is not defined"
                : fmt::format("use up to {} letters, digits and ._+-~, with a letter or digit first", kLongest));
}

bool stays_inside(const fs::path& path) { return path.is_relative() && !contains(path, fs::path("..")); }

}  // namespace bld::rpmspec
