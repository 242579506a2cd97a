#include <fmt/format.h>
#include "builder/sources.hpp"
#include "plan/spec_view.hpp"
#include "rpmspec/tree.hpp"

namespace bld::builder {
namespace {

// What the hash covers of a local source: no .git, and a FIFO or a socket as an empty folder.
void copy_hashed_part(const fs::path& from, const fs::path& to, const fs::path& root) {
  const auto status = fs::symlink_status(from);
  if (fs::is_regular_file(status) || fs::is_symlink(status)) return os::copy_tree(from, to);
  if (fs::exists(status)) fs::create_directory(to);
  if (!fs::is_directory(status)) return;
  if (from == root) {
    throw Error::usage("the root {} lies inside a source folder", root.string())
        .hint("choose a root outside it, since each build would change the source");
  }
  for (const auto& entry : fs::directory_iterator(from)) {
    if (entry.path().filename() != ".git") copy_hashed_part(entry.path(), to / entry.path().filename(), root);
  }
  fs::last_write_time(to, fs::last_write_time(from));
}

}  // namespace

fs::path Snapshot::new_place() {
  if (!folder_) folder_.emplace(store_);
  fs::path place = *folder_ / std::to_string(sources_.size() + specs_.size());
  fs::create_directories(place);
  return place;
}

void Snapshot::take(const Package& package) {
  toolfiles_of(package);
  const std::lock_guard lock(mutex_);
  for (const auto* list : {&package.sources, &package.patches}) {
    for (const Source& source : *list) {
      if (source.local.empty() || sources_.contains(source.local)) continue;
      const fs::path real = fs::weakly_canonical(source.local);
      const fs::path copy = new_place() / real.filename();
      copy_hashed_part(real, copy, fs::weakly_canonical(store_.root()));
      if (!os::is_present(copy) || rpmspec::source_content(copy) != source.content) {
        throw Error::failure("{} changed while bld was reading it", source.local.string()).hint("run bld again");
      }
      sources_[source.local] = copy;
    }
  }
  if (!package.sees_specs || specs_.contains(package.spec_folder)) return;
  const fs::path copy = new_place();
  plan::SpecView::of(settings_, package).copy_to(copy);
  specs_[package.spec_folder] = copy;
}

fs::path Snapshot::copy_of(const Source& source) const {
  const std::lock_guard lock(mutex_);
  return sources_.at(source.local);
}

fs::path Snapshot::specs_of(const Package& package) const {
  const std::lock_guard lock(mutex_);
  return specs_.at(package.spec_folder);
}

const env::ToolfileTemplates& Snapshot::toolfiles_of(const Package& package) {
  const std::lock_guard lock(mutex_);
  if (!toolfiles_.contains(package.name)) toolfiles_[package.name] = env::load_toolfile_templates(settings_, package);
  return toolfiles_.at(package.name);
}

}  // namespace bld::builder
