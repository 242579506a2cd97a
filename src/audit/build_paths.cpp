#include <fmt/format.h>

#include <functional>
#include <set>

#include "audit/paths.hpp"
#include "audit/tree_files.hpp"
#include "base/path_forms.hpp"
#include "elf/info.hpp"

namespace bld::audit {
namespace {

// Scripts, and what other programs read paths from.
bool is_followed_at_run_time(const fs::path& file, std::string_view text) {
  const Strings endings = words(".pc .cmake .la .sh .csh .fish .pth .egg-link .conf .cfg .ini");
  return text.starts_with("#!") || contains(endings, file.extension().string());
}

// Shows `refuse` what will be followed at run time, and where that stands. Of a text, one refusal is enough.
void visit_followed(const fs::path& path, std::string_view bytes,
                    const std::function<bool(const std::string& what, const std::string& text)>& refuse) {
  if (const auto info = elf::inspect(path)) {
    for (const auto& entry : info->runpath) refuse("its RUNPATH", entry);
    for (const auto& needed : info->needed) refuse("a needed library", needed);
  }
  const Strings all =
      bytes.find('\0') == std::string_view::npos && is_followed_at_run_time(path, bytes) ? lines(bytes) : Strings();
  for (size_t i = 0; i < all.size(); ++i) {
    if (trim(all[i]).starts_with('#') && (i > 0 || !all[i].starts_with("#!"))) continue;
    for (const auto& word : words(all[i])) {
      // A recorded -ffile-prefix-map opens nothing.
      if (!has_text(word, "-prefix-map=") && refuse(fmt::format("line {}", i + 1), word)) return;
    }
  }
}

}  // namespace

size_t find_path(std::string_view text, std::string_view folder, size_t from) {
  while (from < text.size()) {
    const size_t at = find_bytes(text, folder, from);
    if (at == std::string_view::npos) break;
    from = at + 1;
    if (at + folder.size() < text.size() && is_word_character(text[at + folder.size()], "._-+")) continue;
    size_t start = at;
    while (start > 0 && is_word_character(text[start - 1], "._-+")) --start;
    // "-I/build" names it. "src/build", "/usr/build" and "${prefix}/build" do not.
    const char before = start > 0 ? text[start - 1] : ' ';
    if (start == at ? before != '}' && before != ')' : text[start] == '-' && before != '/') return at;
    // In binary data any byte may precede a string; only a short folder name is met there by chance.
    if (folder.size() >= 16 && before != '/' && start != at) return at;
  }
  return std::string_view::npos;
}

std::vector<Finding> audit_build_paths(const VariantInput& input) {
  const auto names_build_folder = [&](std::string_view text) {
    return std::ranges::any_of(std::set{input.seen_build_dir, input.build_dir}, [&](const fs::path& folder) {
      return !folder.empty() && find_path(text, os::absolute_path(folder).native()) != std::string_view::npos;
    });
  };
  std::vector<Finding> findings;
  Strings mentions;
  for (const auto& name : os::list_tree(input.tree)) {
    const auto refuse = [&](const std::string& what, const std::string& text) {
      if (!names_build_folder(text)) return false;
      findings.push_back({Finding::Severity::kError, "build-path", name,
                          fmt::format("{} names the build folder, which will be gone: {}", what, text)});
      if (what.starts_with("line ")) {
        findings.back().message +=
            "\n  hint: install what it needs from there, and end %install with: sed -i "
            "'s|%{_builddir}|%{i}|g' %{i}/" +
            replace_all(shell_quote(name), "%", "%%");
      }
      return true;
    };
    const auto status = fs::symlink_status(input.tree / name);
    if (fs::is_symlink(status)) refuse("its target", fs::read_symlink(input.tree / name));
    // The last is pip's note of the file that it installed from, which nothing follows.
    if (!fs::is_regular_file(status) || is_split_debug_path(name) || name.ends_with(".dist-info/direct_url.json"))
      continue;
    const os::MappedFile file(input.tree / name);
    if (!names_build_folder(file.bytes())) continue;
    visit_followed(input.tree / name, file.bytes(), refuse);
    if (findings.empty() || findings.back().file != name) mentions.push_back(name);
  }
  if (!mentions.empty()) {
    findings.push_back(
        {Finding::Severity::kWarning, "build-path", "",
         "the build folder is named in strings, as by __FILE__ or debug information, in " + some_of(mentions)});
  }
  return findings;
}

}  // namespace bld::audit
