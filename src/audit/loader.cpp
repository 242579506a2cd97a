#include "audit/loader.hpp"

#include <deque>

#include "elf/host_libraries.hpp"
#include "elf/info.hpp"
#include "isa/level.hpp"

namespace bld::audit {

LoaderView::LoaderView(const VariantInput& input) : input_(input), own_tree_(fs::weakly_canonical(input.final_tree)) {
  for (auto level = kLevels.rbegin(); level != kLevels.rend(); ++level) {
    if (level->hwcaps && level->runs_on(parse_level(input.level)))
      subfolders_.push_back("glibc-hwcaps/" + std::string(level->name));
  }
  subfolders_.emplace_back(".");
  std::vector<fs::path> roots = input.upstreams;
  roots.push_back(input.root);
  for (const fs::path& root : input.earlier_names.empty() ? std::vector<fs::path>() : roots) {
    const fs::path real = fs::weakly_canonical(root);
    for (const auto& [name, successor] : input.earlier_names) successors_[real / name] = input.root / successor;
  }
}

fs::path LoaderView::on_disk(const fs::path& path) const {
  if (os::is_within(path, own_tree_)) return input_.tree / path.lexically_relative(own_tree_);
  return input_.system.leads_to_own(path) ? path : input_.system.on_disk(path);
}

std::optional<fs::path> LoaderView::resolve(const fs::path& path) const {
  constexpr int kMaxLinks = 40;
  std::deque<std::string> left;
  fs::path done = "/";
  const auto follow = [&](const std::string& target) {
    // The alias is made at install.
    const Strings parts = words(
        input_.padding.empty() ? target
                               : replace_all(target, (input_.root / input_.padding).string(), input_.root.string()),
        "/");
    left.insert(left.begin(), parts.begin(), parts.end());
    if (target.starts_with('/')) done = "/";
  };
  follow(path);
  for (int links = 0; !left.empty();) {
    const fs::path next = os::absolute_path(done / left.front());
    left.pop_front();
    std::error_code unreadable;
    const auto status = fs::symlink_status(on_disk(next), unreadable);
    // An earlier prefix that is still installed has the files of its successor, which is the declared dependency.
    if (fs::is_symlink(status) || successors_.contains(next)) {
      if (++links > kMaxLinks) return std::nullopt;
      follow(successors_.contains(next) ? successors_.at(next) : fs::read_symlink(on_disk(next)));
    } else if (fs::exists(status) || os::is_within(own_tree_, next)) {
      done = next;
    } else {
      return std::nullopt;
    }
  }
  return done;
}

std::optional<fs::path> LoaderView::library_at(const fs::path& path) const {
  auto real = resolve(path);
  return real && elf::is_loadable(on_disk(*real), input_.system.machine()) ? real : std::nullopt;
}

std::optional<fs::path> LoaderView::find_library(const std::string& needed, const Strings& runpath,
                                                 const fs::path& origin) const {
  const std::string name = elf::with_origin(needed, origin);
  if (has_text(name, "/")) return name.starts_with('/') ? library_at(name) : std::nullopt;
  for (const auto& entry : runpath) {
    const fs::path folder = elf::with_origin(entry, origin);
    for (const auto& subfolder : folder.is_absolute() ? subfolders_ : Strings()) {
      if (auto found = library_at(folder / subfolder / name)) return found;
    }
  }
  for (const auto& path : elf::host_library_paths(name, input_.system)) {
    if (auto found = library_at(path)) return found;
  }
  return std::nullopt;
}

}  // namespace bld::audit
