#include <fmt/format.h>
#include <set>
#include "base/error.hpp"
#include "elf/info.hpp"
#include "elf/layout.hpp"
#include "elf/sections.hpp"
#include "isa/level_table.hpp"
#include "model/plan.hpp"
#include "store/artifact.hpp"
#include "store/derived.hpp"

namespace bld::store {
namespace {

constexpr const char* kHwcaps = "glibc-hwcaps";
// Has a link for each top folder of the baseline's real files, so that a library sees the folders' usual names.
constexpr const char* kBaselineView = ".bld/baseline";

fs::path hidden_name(const fs::path& name) { return "." + name.string() + layout::kBaselineSuffix; }

// The text of a link at `link` that leads to `target`. Both are relative to the prefix.
fs::path way_to(const fs::path& target, const fs::path& link) {
  return os::absolute_path("/" / target).lexically_relative(os::absolute_path("/" / link).parent_path());
}

bool is_main_library_folder(const fs::path& folder) { return folder == "lib" || folder == "lib64"; }

bool has_first_layout(const fs::path& prefix) {
  return os::read_or_empty(prefix / layout::kLevelList).starts_with("1\n");
}

std::map<fs::path, fs::path> hwcaps_links(const Manifest& manifest, bool only_main_folders) {
  std::map<fs::path, fs::path> links;
  for (const Artifact& artifact : manifest.variants) {
    if (&artifact == manifest.variants.data() || !find_level(artifact.level)->hwcaps || artifact.is_bound()) continue;
    for (const fs::path folder : artifact.library_dirs) {
      const fs::path link = (folder / kHwcaps / artifact.level).lexically_normal();
      if (!only_main_folders || is_main_library_folder(folder))
        links[link] = way_to(variant_tree("", artifact.level) / folder, link);
    }
  }
  return links;
}

class ChoiceWriter {
 public:
  ChoiceWriter(Manifest& manifest, const fs::path& prefix, bool for_all)
      : manifest_(manifest), baseline_(manifest.variants.front()), prefix_(prefix), for_all_(for_all) {}

  std::vector<FileEntry> write(const fs::path& launcher) {
    std::string levels = fmt::format("{}\n", layout::kLevelListFormat);
    for (auto next = manifest_.variants.rbegin(); &*next != &baseline_; ++next) {
      if (!next->is_withheld() && !next->mixing.on_request) levels += next->level + "\n";
    }
    written_.push_back(write_derived(prefix_, layout::kLevelList, levels));
    // It is a copy, since the installed package must outlive this bld.
    written_.push_back(
        write_derived(prefix_, kLevelChooser, os::read_file(helper_for(manifest_.machine(), launcher)), 0755));
    for (const FileEntry& file : baseline_.files) {
      if (file.type == FileEntry::Type::kProgram && (file.mode & 0100U) != 0) add_launcher(file);
      // A loader from before the hwcaps folders crashes on a filter.
      if (file.type == FileEntry::Type::kLibrary && loader_chooses_) add_filter(file);
    }
    complete_mirror();
    add_hwcaps_links();
    return std::move(written_);
  }

 private:
  // The variants that may be chosen for a file, if any of them has another than the baseline.
  std::vector<const Artifact*> choices_for(const FileEntry& file) const {
    const bool is_program = file.type == FileEntry::Type::kProgram;
    std::vector<const Artifact*> choices;
    // Where the loader cannot choose, a program's RUNPATH decides the level of its libraries.
    bool differs = for_all_ || (is_program && !loader_chooses_ && !manifest_.input("host glibc").empty());
    for (const Artifact& artifact : manifest_.variants) {
      const FileEntry* same_name = artifact.find(file.path);
      if (same_name == nullptr || (is_program ? artifact.mixing.on_request : artifact.is_bound())) continue;
      choices.push_back(&artifact);
      differs = differs || same_name->sha256 != file.sha256;
    }
    return differs ? choices : std::vector<const Artifact*>();
  }

  void add_link(const fs::path& path, const fs::path& target) {
    make_real_folders(prefix_, path.parent_path());
    if (os::is_present(prefix_ / path)) {
      throw Error::failure("the build installed {} itself", path.string())
          .hint("remove it in %install, or drop '## VECTORIZE'");
    }
    fs::create_symlink(target, prefix_ / path);
    written_.push_back({.path = path, .type = FileEntry::Type::kLink, .target = target});
  }

  void set_aside(const FileEntry& file) {
    make_real_folders(prefix_, mirrored(file.path).parent_path());
    os::link_or_copy(prefix_ / file.path, prefix_ / mirrored(file.path));
    manifest_.launchers.push_back(file.path);
    for (fs::path folder = fs::path(file.path).parent_path(); !folder.empty(); folder = folder.parent_path())
      mirrored_folders_.insert(folder);
  }

  void add_launcher(const FileEntry& file) {
    if (choices_for(file).empty()) return;
    set_aside(file);
    fs::remove(prefix_ / file.path);
    os::link_or_copy(prefix_ / kLevelChooser, prefix_ / file.path);
  }

  // The loader searches the hwcaps folders for a name, and never for a path. So the path gets a filter, which asks for
  // a name that nothing else has. What the loader finds under it points on to the real file, which thus sees its own
  // path.
  void add_filter(const FileEntry& file) {
    const std::vector<const Artifact*> choices = choices_for(file);
    if (choices.empty() || !elf::takes_filter(prefix_ / file.path)) return;
    fs::path seen = file.path;
    // A library that is linked to knows itself by its soname.
    const fs::path by_soname = seen.parent_path() / elf::inspect(prefix_ / seen).value_or(elf::Info()).soname;
    std::error_code missing;
    if (fs::equivalent(prefix_ / by_soname, prefix_ / seen, missing) &&
        std::ranges::all_of(choices, [&](const Artifact* one) { return one->find(by_soname.native()) != nullptr; }))
      seen = by_soname;

    const std::string name = "bld-" + sha256(manifest_.hash + file.path).substr(0, 16);
    for (const Artifact* artifact : choices) {
      const bool is_baseline = artifact == &baseline_;
      const fs::path folder = is_baseline ? fs::path() : fs::path(kHwcaps) / artifact->level;
      const fs::path pointer = layout::kPointers / folder / name;
      const fs::path real = !is_baseline             ? variant_tree("", artifact->level) / seen
                            : seen.has_parent_path() ? kBaselineView / seen
                                                     : mirrored(file.path);
      written_.push_back(
          write_derived(prefix_, pointer, elf::pointer_to("$ORIGIN" / way_to(real, pointer), manifest_.machine())));
    }
    set_aside(file);
    // The second folder serves a link to the filter from elsewhere.
    elf::turn_into_filter(prefix_ / file.path, name,
                          fmt::format("$ORIGIN/{}:{}", way_to(layout::kPointers, file.path).string(),
                                      (manifest_.root / manifest_.directory() / layout::kPointers).string()));
    written_.push_back(derived_entry(file.path, os::MappedFile(prefix_ / file.path).bytes(), file.mode));
  }

  // Gives each real file of the baseline all that lies beside it and above it.
  void complete_mirror() {
    for (const FileEntry& file : mirrored_folders_.empty() ? std::vector<FileEntry>() : baseline_.files) {
      const fs::path path = file.path;
      const fs::path place = mirrored(path);
      if (!path.has_parent_path()) {
        add_link(kBaselineView / path, way_to(mirrored_folders_.contains(path) ? place : path, kBaselineView / path));
      } else if (!mirrored_folders_.contains(path.parent_path()) || os::is_present(prefix_ / place)) {
        continue;
      } else if (file.is_file()) {
        os::link_or_copy(prefix_ / path, prefix_ / place);
        written_.emplace_back(file).path = place;
      } else {
        add_link(place, file.type == FileEntry::Type::kLink ? fs::path(file.target) : way_to(path, place));
      }
    }
  }

  // They spare the loader the filters. Other folders get none, since programs scan those for plugins.
  void add_hwcaps_links() {
    std::set<fs::path> folders;
    for (const auto& [link, target] : hwcaps_links(manifest_, loader_chooses_)) {
      add_link(link, target);
      folders.insert(link.parent_path());
    }
    for (const fs::path folder : {"lib", "lib64"}) {
      const fs::path link = folder / kHwcaps / baseline_.level;
      if (loader_chooses_ && mirrored_folders_.contains(folder) && find_level(baseline_.level)->hwcaps) {
        add_link(link, way_to(mirrored(folder), link));
        folders.insert(link.parent_path());
      }
      if (folders.contains(link.parent_path()) && asks_for_its_place()) imitate_prefix(link.parent_path());
    }
  }

  bool asks_for_its_place() const {
    return std::ranges::any_of(baseline_.files, [&](const FileEntry& file) {
      if (file.type != FileEntry::Type::kProgram && file.type != FileEntry::Type::kLibrary) return false;
      const fs::path real = prefix_ / mirrored(file.path);
      return elf::imports_any(os::is_present(real) ? real : prefix_ / file.path,
                              {"dladdr", "dladdr1", "dlinfo", "dl_iterate_phdr"});
    });
  }

  // A library that was found as lib/glibc-hwcaps/LEVEL/NAME cuts two names off that to get its prefix. A link to lib
  // itself would be a loop, which `cp -rL` refuses, so the entries of lib get one each.
  void imitate_prefix(const fs::path& folder) {
    for (const FileEntry& file : baseline_.files) {
      const fs::path path = file.path;
      const bool is_split = is_main_library_folder(path) && file.type == FileEntry::Type::kFolder;
      if (path.has_parent_path() ? !is_main_library_folder(path.parent_path()) || path.filename() == kHwcaps : is_split)
        continue;
      const bool is_second_name = file.type == FileEntry::Type::kLink && is_main_library_folder(file.target);
      add_link(folder / path, is_second_name ? fs::path(file.target) : way_to(path, folder / path));
    }
  }

  Manifest& manifest_;
  const Artifact& baseline_;
  const fs::path& prefix_;
  const bool for_all_;
  const bool loader_chooses_ = manifest_.loader_chooses();
  std::set<fs::path> mirrored_folders_;
  std::vector<FileEntry> written_;
};

}  // namespace

std::vector<FileEntry> add_level_choice(Manifest& manifest, const fs::path& prefix, const fs::path& launcher,
                                        bool for_all) {
  return ChoiceWriter(manifest, prefix, for_all).write(launcher);
}

fs::path mirrored(const fs::path& path) {
  const fs::path top = *path.begin();
  return hidden_name(top).string() + path.native().substr(top.native().size());
}

fs::path baseline_file(const fs::path& prefix, const fs::path& path) {
  return has_first_layout(prefix) ? path.parent_path() / hidden_name(path.filename()) : mirrored(path);
}

std::map<fs::path, fs::path> unlisted_links(const Manifest& manifest, const fs::path& prefix) {
  return has_first_layout(prefix) ? hwcaps_links(manifest, false) : std::map<fs::path, fs::path>();
}

}  // namespace bld::store
