#include "relocate/padding.hpp"

#include <fmt/format.h>

#include <cctype>

#include "base/error.hpp"
#include "base/hash.hpp"

namespace bld::relocate {
namespace {

constexpr size_t kShortestPadding = 12;
constexpr size_t kLongestName = 200;

}  // namespace

void check_root_for_builds(const fs::path& root, int alias_length) {
  const std::string text = root.string();
  const std::string advice = "choose another with --root, or with 'root' in build.yaml";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= 0x80 || std::isalnum(byte) != 0 || has_text("/._-+@", {&c, 1})) continue;
    throw Error::usage(fmt::format("the root '{}' contains {}, which configure scripts and makefiles cannot take", text,
                                   c == ' ' ? "a space" : fmt::format("'{}'", c)))
        .hint(advice);
  }
  const size_t longest = static_cast<size_t>(alias_length) - kShortestPadding - 1;
  if (text.size() > longest) {
    throw Error::usage(fmt::format("the root '{}' has {} characters, and at most {} fit", text, text.size(), longest))
        .hint(advice + "; or build with a longer 'padding' under 'packages'");
  }
}

std::string make_padding(const fs::path& root, int alias_length, const std::string& salt) {
  const size_t length = static_cast<size_t>(alias_length) - root.string().size() - 1;
  // Letters that hex digits lack, so that no package hash is taken for a piece of padding.
  constexpr std::string_view kLetters = "ghjkmnpqrstuvwxz";
  std::string padding = ".";
  for (std::string digest = fmt::format("{} {}", alias_length, salt); padding.size() < length;) {
    digest = sha256(digest);
    for (const char digit : digest)
      padding += kLetters[static_cast<size_t>(digit <= '9' ? digit - '0' : digit - 'a' + 10)];
  }
  padding.resize(length);
  for (size_t at = kLongestName; at + 1 < length; at += kLongestName) padding[at] = '/';
  return padding;
}

void link_padding(const fs::path& root, const std::string& padding) {
  const fs::path link = root / padding;
  if (fs::is_symlink(link)) return;
  // Only an unsandboxed build has a real folder there, and no other run knows its name.
  if (fs::is_directory(fs::symlink_status(link))) os::remove_tree(link);
  os::make_folders(link.parent_path());
  std::error_code failure;
  fs::create_directory_symlink(root.lexically_relative(link.parent_path()), link, failure);
  if (failure && !fs::is_symlink(link)) throw Error::failure("cannot make " + link.string() + ": " + failure.message());
}

}  // namespace bld::relocate
