#include "plan/spec_view.hpp"

#include <unistd.h>

#include "trace/host_files.hpp"

namespace bld::plan {

SpecView::SpecView(const std::vector<fs::path>& folders, const std::vector<fs::path>& left_out) {
  const auto real = mapped<fs::path>(left_out, [](const fs::path& folder) { return fs::weakly_canonical(folder); });
  entries_["."] = {fs::file_type::directory};
  for (const fs::path& folder : folders) add(fs::weakly_canonical(folder), "", real);
  for (auto& entry : entries_) std::ranges::sort(entry.second.names);
}

SpecView SpecView::of(const Settings& settings, const Package& package) {
  std::vector<fs::path> folders{package.spec_folder};
  for (const fs::path& folder : settings.specs) add_unique(folders, folder);
  std::vector<fs::path> own{settings.root, settings.cache_dir};
  append(own, settings.upstreams);
  own.insert(own.end(), settings.caches.begin(), settings.caches.end());
  return SpecView(folders, own);
}

void SpecView::add(const fs::path& top, const fs::path& relative, const std::vector<fs::path>& left_out) {
  std::error_code unreadable;
  for (const auto& found : fs::directory_iterator(top / relative, unreadable)) {
    const fs::path name = found.path().filename();
    const bool signing_key = name.extension() == ".key" && os::is_present(fs::path(found).replace_extension(".pub"));
    if (name == ".git" || signing_key || contains(left_out, found.path())) continue;
    Entry entry{found.symlink_status().type(), found.path()};
    if (entry.type == fs::file_type::symlink) {
      const fs::path text = fs::read_symlink(found);
      const fs::path target = fs::weakly_canonical(found, unreadable);
      if (!os::is_within(target, top)) {
        if (!fs::is_regular_file(target, unreadable)) continue;
        entry = {fs::file_type::regular, target};
      } else {
        const bool plain = text.is_relative() && *(relative / text).lexically_normal().begin() != "..";
        entry.source = plain ? text : target.lexically_relative(found.path().parent_path());
      }
    } else if (entry.type != fs::file_type::directory && entry.type != fs::file_type::regular) {
      continue;
    }
    if (entry.type == fs::file_type::regular && ::access(entry.source.c_str(), R_OK) != 0) continue;
    const auto [known, first] = entries_.try_emplace(relative / name, entry);
    if (first) entries_.at(relative.empty() ? "." : relative).names.push_back(name);
    if (entry.type == fs::file_type::directory && known->second.type == entry.type) add(top, relative / name, left_out);
  }
}

std::string SpecView::state_like(const std::string& path, const std::string& recorded) const {
  const auto found = entries_.find(path);
  if (found == entries_.end()) {
    // A folder on the way may have become a link, behind which there may be such a file.
    fs::path above = fs::path(path).parent_path();
    while (!above.empty() && !entries_.contains(above)) above = above.parent_path();
    return !above.empty() && entries_.at(above).type == fs::file_type::symlink ? state::kPresent : state::kAbsent;
  }
  const Entry& entry = found->second;
  if (entry.type == fs::file_type::symlink) return state::kLink + entry.source.string();
  if (entry.type == fs::file_type::directory) {
    return recorded.starts_with(state::kListing) ? trace::listing_state(entry.names) : state::kFolder;
  }
  const bool executable = (fs::status(entry.source).permissions() & fs::perms::owner_exec) != fs::perms::none;
  return os::sha256_file(entry.source) + (executable ? " x" : "");
}

Reads SpecView::states() const {
  Reads all;
  for (const auto& entry : entries_) all[entry.first] = state_like(entry.first, state::kListing);
  return all;
}

void SpecView::copy_to(const fs::path& folder) const {
  fs::create_directories(folder);
  for (const auto& [path, entry] : entries_) {
    if (entry.type == fs::file_type::directory) fs::create_directories(folder / path);
    if (entry.type == fs::file_type::symlink) fs::create_symlink(entry.source, folder / path);
    if (entry.type == fs::file_type::regular) os::copy_tree(entry.source, folder / path);
  }
}

}  // namespace bld::plan
