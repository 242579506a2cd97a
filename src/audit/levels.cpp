#include "audit/levels.hpp"

#include <fmt/format.h>

#include <functional>

#include "audit/tree_files.hpp"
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

using Tell = std::function<void(Finding::Severity, const std::string& message)>;

void compare_code(const fs::path& baseline, const fs::path& file, const elf::Info& theirs, const elf::Info& ours,
                  const std::string& level, const Tell& tell) {
  const std::string plain_name = theirs.soname.empty() ? file.filename().string() : theirs.soname;
  if (ours.soname != theirs.soname && ours.soname != plain_name + "." + level)
    tell(Finding::Severity::kError,
         fmt::format("its soname is '{}' at {}, and '{}' in the baseline", ours.soname, level, theirs.soname));
  if (ours.kind != elf::Info::Kind::kLibrary) return;

  const Strings their_symbols = elf::exported_symbols(baseline);
  const Strings our_symbols = elf::exported_symbols(file);
  if (const Strings lost = only_in(their_symbols, our_symbols); !lost.empty())
    tell(Finding::Severity::kWarning, fmt::format("the baseline exports {}, and {} does not", some_of(lost), level));
  if (const Strings added = only_in(our_symbols, their_symbols); !added.empty())
    tell(Finding::Severity::kWarning, fmt::format("{} exports {}, and the baseline does not", level, some_of(added)));
}

// Returns whether the two files differ in code, and nothing chooses between them at run time.
bool compare_file(const fs::path& baseline, const fs::path& tree, const std::string& name, const std::string& level,
                  const Mixing& mixing, bool has_filters, const Tell& tell) {
  if (fs::is_symlink(baseline / name) || fs::is_symlink(tree / name)) {
    std::error_code loop;
    // A link that leaves the tree is relative to where the tree will be, so it cannot be followed from here.
    const fs::path target = fs::canonical(baseline / name, loop);
    if (!loop && os::is_within(target, fs::canonical(baseline)) && !fs::exists(tree / name, loop))
      tell(Finding::Severity::kError, "this link leads nowhere at " + level);
    return false;
  }
  const os::MappedFile content(tree / name);
  if (os::MappedFile(baseline / name).bytes() == content.bytes()) return false;
  const auto theirs = elf::inspect(baseline / name);
  if (!theirs) return content.bytes().starts_with("!<arch>\n");
  const auto ours = elf::inspect(tree / name);
  if (!ours || ours->kind != theirs->kind)
    return tell(Finding::Severity::kError, "it is another kind of file at " + level), false;
  compare_code(baseline / name, tree / name, *theirs, *ours, level, tell);
  if (ours->kind != elf::Info::Kind::kLibrary)
    return ours->kind == elf::Info::Kind::kObject || (ours->kind == elf::Info::Kind::kProgram && mixing.on_request);
  return has_filters && mixing.rule != Mixing::kBound ? !elf::takes_filter(baseline / name)
                                                      : is_opened_by_path(name, *theirs);
}

}  // namespace

std::vector<Finding> compare_with_baseline(const fs::path& baseline_tree, const fs::path& tree,
                                           const std::string& level, const Mixing& mixing, bool has_filters) {
  std::vector<Finding> findings;
  const Strings theirs = comparable_names(baseline_tree, level);
  const Strings ours = comparable_names(tree, level);
  for (const auto& name : only_in(theirs, ours))
    findings.push_back(
        {Finding::Severity::kError, "levels", name, "the baseline installs it, and " + level + " does not"});
  for (const auto& name : only_in(ours, theirs))
    findings.push_back(
        {Finding::Severity::kWarning, "levels", name, level + " installs it, and the baseline does not"});
  Strings unselected;
  for (const auto& name : ours) {
    const auto tell = [&](Finding::Severity severity, const std::string& message) {
      findings.push_back({severity, "levels", name, message});
    };
    if (std::ranges::binary_search(theirs, name) &&
        compare_file(baseline_tree, tree, name, level, mixing, has_filters, tell))
      unselected.push_back(name);
  }
  if (unselected.empty()) return findings;
  const std::string why = mixing.rule == Mixing::kBound ? ", or --level asks for it. It is bound: " + mixing.why : "";
  findings.push_back(
      {Finding::Severity::kWarning, "selection", "",
       fmt::format(
           "nothing selects the {} build of {}: the baseline's is used unless a path names the variant's tree{}", level,
           join(unselected, ", "), why)});
  return findings;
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
