#include "audit/levels.hpp"

#include <fmt/core.h>

#include "audit/tree_files.hpp"
#include "base/layout.hpp"
#include "elf/info.hpp"
#include "elf/sections.hpp"

namespace bld::audit {
namespace {

Strings comparable_names(const fs::path& tree) {
  Strings names = os::list_tree(tree);
  std::erase_if(names, [&](const std::string& name) {
    return is_split_debug_path(name) || fs::is_directory(fs::symlink_status(tree / name));
  });
  return names;
}

bool is_public_header(const std::string& name) {
  const Strings endings = words(".h .hh .hpp .hxx .h++ .cuh .icc .inl .ipp .tcc");
  return has_text("/" + name, "/include/") || contains(endings, fs::path(name).extension().string());
}

// hwcaps links serve only what the loader searches for by name. Python opens its extensions by path.
bool is_opened_by_path(const std::string& name, const elf::Info& info) {
  return info.soname.empty() ? !fs::path(name).filename().string().starts_with("lib")
                             : has_text(name, ".cpython-") || has_text(name, ".abi3.");
}

class LevelComparison {
 public:
  LevelComparison(const fs::path& baseline, const fs::path& tree, const std::string& level)
      : baseline_(baseline), tree_(tree), level_(level) {}

  std::vector<Finding> run() {
    const Strings theirs = comparable_names(baseline_);
    const Strings ours = comparable_names(tree_);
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
      findings_.push_back({Finding::Severity::kWarning, "selection", "",
                           fmt::format("nothing selects the {} build of {}: the baseline's is used unless a path "
                                       "names the variant's tree",
                                       level_, join(unselected_, ", "))});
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
    // A header may name its own tree, which is no difference.
    if (is_public_header(name) && replace_all(ours.bytes(), "/variants/" + level_, "") != theirs.bytes()) {
      add(Finding::Severity::kWarning, name,
          fmt::format("this header differs at {}; code compiled against one level may load another", level_));
    }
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
    if (ours->soname != theirs.soname) {
      add(Finding::Severity::kError, name,
          fmt::format("its soname is '{}' at {}, and '{}' in the baseline", ours->soname, level_, theirs.soname));
    }
    if (ours->kind == elf::Info::Kind::kObject) unselected_.push_back(name);
    if (ours->kind != elf::Info::Kind::kLibrary) return;
    if (is_opened_by_path(name, *ours)) unselected_.push_back(name);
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
  Strings unselected_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> compare_with_baseline(const fs::path& baseline_tree, const fs::path& tree,
                                           const std::string& level) {
  return LevelComparison(baseline_tree, tree, level).run();
}

}  // namespace bld::audit
