#include "audit/levels.hpp"

#include <fmt/format.h>

#include "audit/tree_files.hpp"
#include "base/layout.hpp"
#include "elf/info.hpp"
#include "elf/layout.hpp"
#include "elf/sections.hpp"
#include "os/replace.hpp"

namespace bld::audit {
namespace {

// Without the second names of a bound variant's libraries.
Strings comparable_names(const fs::path& tree, const std::string& level) {
  Strings names = os::list_tree(tree);
  std::erase_if(names, [&](const std::string& name) {
    return is_split_debug_path(name) || (name.ends_with("." + level) && fs::is_symlink(tree / name)) ||
           fs::is_directory(fs::symlink_status(tree / name));
  });
  return names;
}

// By its name and place it is a plugin or a Python extension. This only decides what a warning names.
bool is_opened_by_path(const std::string& name, const elf::Info& info) {
  const fs::path path = name;
  return !path.filename().native().starts_with("lib") ||
         (info.soname.empty() && path.parent_path().has_parent_path()) || has_text(name, ".cpython-") ||
         has_text(name, ".abi3.");
}

class LevelComparison {
 public:
  LevelComparison(const fs::path& baseline, const fs::path& tree, const std::string& level, const Mixing& mixing,
                  bool has_filters)
      : baseline_(baseline), tree_(tree), level_(level), mixing_(mixing), has_filters_(has_filters) {}

  std::vector<Finding> run() {
    const Strings theirs = comparable_names(baseline_, level_);
    const Strings ours = comparable_names(tree_, level_);
    for (const auto& name : only_in(theirs, ours)) {
      add(Finding::Severity::kError, name, fmt::format("the baseline installs it, and {} does not", level_));
    }
    for (const auto& name : only_in(ours, theirs)) {
      add(Finding::Severity::kWarning, name, fmt::format("{} installs it, and the baseline does not", level_));
    }
    for (const auto& name : ours) {
      if (std::binary_search(theirs.begin(), theirs.end(), name)) compare(name);
    }
    if (!unselected_.empty()) {
      findings_.push_back(
          {Finding::Severity::kWarning, "selection", "",
           fmt::format("nothing selects the {} build of {}: the baseline's is used unless a path "
                       "names the variant's tree{}",
                       level_, join(unselected_, ", "),
                       mixing_.rule == Mixing::kBound ? ", or --level asks for it. It is bound: " + mixing_.why : "")});
    }
    return std::move(findings_);
  }

 private:
  void add(Finding::Severity severity, const std::string& name, std::string message) {
    findings_.push_back({severity, "levels", name, std::move(message)});
  }

  void compare(const std::string& name) {
    if (fs::is_symlink(baseline_ / name) || fs::is_symlink(tree_ / name)) return compare_links(name);
    const os::MappedFile theirs(baseline_ / name);
    const os::MappedFile ours(tree_ / name);
    if (theirs.bytes() == ours.bytes()) return;
    if (const auto info = elf::inspect(baseline_ / name)) return compare_code(name, *info);
    if (ours.bytes().starts_with("!<arch>\n")) unselected_.push_back(name);
  }

  void compare_links(const std::string& name) {
    std::error_code loop;
    // A link that leaves the tree is relative to where the tree will be, so it cannot be followed from here.
    const fs::path target = fs::canonical(baseline_ / name, loop);
    if (!loop && os::is_within(target, fs::canonical(baseline_)) && !fs::exists(tree_ / name, loop)) {
      add(Finding::Severity::kError, name, fmt::format("this link leads nowhere at {}", level_));
    }
  }

  void compare_code(const std::string& name, const elf::Info& theirs) {
    const auto ours = elf::inspect(tree_ / name);
    if (!ours || ours->kind != theirs.kind) {
      return add(Finding::Severity::kError, name, fmt::format("it is another kind of file at {}", level_));
    }
    const std::string plain_name = theirs.soname.empty() ? fs::path(name).filename().string() : theirs.soname;
    if (ours->soname != theirs.soname && ours->soname != plain_name + "." + level_) {
      add(Finding::Severity::kError, name,
          fmt::format("its soname is '{}' at {}, and '{}' in the baseline", ours->soname, level_, theirs.soname));
    }
    if (ours->kind == elf::Info::Kind::kObject || (ours->kind == elf::Info::Kind::kProgram && mixing_.on_request))
      unselected_.push_back(name);
    if (ours->kind != elf::Info::Kind::kLibrary) return;
    const bool gets_filter = has_filters_ && mixing_.rule != Mixing::kBound;
    if (gets_filter ? !elf::takes_filter(baseline_ / name) : is_opened_by_path(name, theirs))
      unselected_.push_back(name);
    const Strings their_symbols = elf::exported_symbols(baseline_ / name);
    const Strings our_symbols = elf::exported_symbols(tree_ / name);
    if (const Strings lost = only_in(their_symbols, our_symbols); !lost.empty()) {
      add(Finding::Severity::kWarning, name,
          fmt::format("the baseline exports {}, and {} does not", some_of(lost), level_));
    }
    if (const Strings added = only_in(our_symbols, their_symbols); !added.empty()) {
      add(Finding::Severity::kWarning, name,
          fmt::format("{} exports {}, and the baseline does not", level_, some_of(added)));
    }
  }

  const fs::path& baseline_;
  const fs::path& tree_;
  const std::string& level_;
  const Mixing& mixing_;
  bool has_filters_;
  Strings unselected_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> compare_with_baseline(const fs::path& baseline_tree, const fs::path& tree,
                                           const std::string& level, const Mixing& mixing, bool has_filters) {
  return LevelComparison(baseline_tree, tree, level, mixing, has_filters).run();
}

bool is_public_header(const std::string& name) {
  static const Strings endings = words(".h .hh .hpp .hxx .h++ .cuh .icc .inl .ipp .tcc .inc .fi .mod .smod");
  return has_text("/" + name, "/include/") || contains(endings, fs::path(name).extension().string());
}

std::string differing_interface(const Artifact& baseline, const fs::path& baseline_tree, const Artifact& artifact,
                                const fs::path& tree) {
  // A header may name its own tree and flags, which is no difference.
  const os::Replacements as_baseline{{"/variants/" + artifact.level, ""}, {artifact.level, baseline.level}};
  for (const FileEntry& file : artifact.files) {
    const FileEntry* twin = baseline.find(file.path);
    if (!file.is_file() || twin == nullptr || !twin->is_file() || twin->sha256 == file.sha256) continue;
    const bool counts_whole =
        is_public_header(file.path) || file.path.ends_with(".pc") || file.path.ends_with(".cmake");
    if (!counts_whole && file.type != FileEntry::Type::kText) continue;
    const auto meaning = [&](const fs::path& folder) {
      const std::string text = os::replaced(os::MappedFile(folder / file.path).bytes(), as_baseline);
      Strings parts = counts_whole ? Strings{text} : words(text, " \t\r\n\"';");
      std::erase_if(parts, [&](const std::string& word) { return !counts_whole && !word.starts_with("-D"); });
      return parts;
    };
    if (meaning(tree) != meaning(baseline_tree)) return file.path;
  }
  return "";
}

}  // namespace bld::audit
