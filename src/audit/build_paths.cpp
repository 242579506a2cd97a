#include <fmt/format.h>

#include <cctype>
#include <cstring>

#include "audit/paths.hpp"
#include "audit/tree_files.hpp"
#include "base/layout.hpp"
#include "base/path_forms.hpp"
#include "elf/info.hpp"

namespace bld::audit {
namespace {

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || has_text("._-+", {&c, 1}); }

// Scripts, and what other programs read paths from.
bool is_followed_at_run_time(const fs::path& file, std::string_view text) {
  const Strings endings = words(".pc .cmake .la .sh .csh .fish .pth .egg-link .conf .cfg .ini");
  return text.starts_with("#!") || contains(endings, file.extension().string());
}

class BuildPathAudit {
 public:
  explicit BuildPathAudit(const VariantInput& input) : tree_(input.tree) {
    for (const auto& folder : {input.seen_build_dir, input.build_dir}) {
      if (!folder.empty()) add_unique(folders_, os::absolute_path(folder).string());
    }
  }

  std::vector<Finding> run() {
    for (const auto& name : os::list_tree(tree_)) {
      const auto status = fs::symlink_status(tree_ / name);
      if (fs::is_symlink(status)) refuse_if_named(name, "its target", fs::read_symlink(tree_ / name));
      if (fs::is_regular_file(status) && !is_split_debug_path(name)) check_file(name);
    }
    if (!mentions_.empty()) {
      findings_.push_back(
          {Finding::Severity::kWarning, "build-path", "",
           "the build folder is named in strings, as by __FILE__ or debug information, in " + some_of(mentions_)});
    }
    return std::move(findings_);
  }

 private:
  bool names_build_folder(std::string_view text) const {
    return std::ranges::any_of(
        folders_, [&](const std::string& folder) { return find_path(text, folder) != std::string_view::npos; });
  }

  bool refuse_if_named(const std::string& name, const std::string& what, const std::string& text) {
    if (!names_build_folder(text)) return false;
    findings_.push_back({Finding::Severity::kError, "build-path", name,
                         fmt::format("{} names the build folder, which will be gone: {}", what, text)});
    return true;
  }

  void check_file(const std::string& name) {
    // pip's note of the file that it installed from, which nothing follows.
    if (name.ends_with(".dist-info/direct_url.json")) return;
    const os::MappedFile file(tree_ / name);
    const std::string_view bytes = file.bytes();
    if (!names_build_folder(bytes)) return;
    const size_t errors = findings_.size();
    if (const auto info = elf::inspect(tree_ / name)) {
      for (const auto& entry : info->runpath) refuse_if_named(name, "its RUNPATH", entry);
      for (const auto& needed : info->needed) refuse_if_named(name, "a needed library", needed);
    } else if (bytes.find('\0') == std::string_view::npos && is_followed_at_run_time(name, bytes)) {
      check_lines(name, lines(bytes));
    }
    if (findings_.size() == errors) mentions_.push_back(name);
  }

  void check_lines(const std::string& name, const Strings& all) {
    for (size_t i = 0; i < all.size(); ++i) {
      if (trim(all[i]).starts_with('#') && (i > 0 || !all[i].starts_with("#!"))) continue;
      for (const auto& word : words(all[i])) {
        // A recorded -ffile-prefix-map opens nothing.
        if (has_text(word, "-prefix-map=") || !refuse_if_named(name, fmt::format("line {}", i + 1), word)) continue;
        findings_.back().message += fmt::format(
            "\n  hint: install what it needs from there, and end %install with: sed -i 's|%{{_builddir}}|%{{i}}|g' "
            "%{{i}}/{}",
            replace_all(shell_quote(name), "%", "%%"));
        return;
      }
    }
  }

  const fs::path& tree_;
  Strings folders_;
  Strings mentions_;
  std::vector<Finding> findings_;
};

}  // namespace

size_t find_path(std::string_view text, std::string_view folder, size_t from) {
  while (from < text.size()) {
    const size_t at = find_bytes(text, folder, from);
    if (at == std::string_view::npos) break;
    from = at + 1;
    if (at + folder.size() < text.size() && is_name_character(text[at + folder.size()])) continue;
    size_t start = at;
    while (start > 0 && is_name_character(text[start - 1])) --start;
    // "-I/build" names it. "src/build", "/usr/build" and "${prefix}/build" do not.
    const char before = start > 0 ? text[start - 1] : ' ';
    if (start == at ? before != '}' && before != ')' : text[start] == '-' && before != '/') return at;
    // In binary data any byte may precede a string; only a short folder name is met there by chance.
    if (folder.size() >= 16 && before != '/' && start != at) return at;
  }
  return std::string_view::npos;
}

std::vector<Finding> audit_build_paths(const VariantInput& input) { return BuildPathAudit(input).run(); }

}  // namespace bld::audit
