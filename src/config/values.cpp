#include <fmt/format.h>
#include <pwd.h>

#include "base/secrets.hpp"
#include "config/file.hpp"
#include "isa/level.hpp"
#include "os/files.hpp"
#include "rpmspec/syntax.hpp"

namespace bld::config {
namespace {

std::string checked_macro_name(const std::string& text) {
  if (!is_word(text, "_") || std::isdigit(static_cast<unsigned char>(text[0])) != 0) {
    throw Error::usage("'{}' is not a macro name", text).hint("use letters, digits and '_', and start with no digit");
  }
  return text;
}

}  // namespace

fs::path home_folder() {
  if (const std::string home = os::get_env("HOME"); !home.empty()) return os::absolute_path(home);
  if (const passwd* user = ::getpwuid(::getuid())) return user->pw_dir;
  throw Error::usage("cannot find your home folder").hint("set HOME, or both XDG_DATA_HOME and XDG_CACHE_HOME");
}

fs::path resolve_path(const std::string& text, const fs::path& base) {
  if (text.empty()) throw Error::usage("the path is empty");
  if (text == "~" || text.starts_with("~/")) return os::absolute_path(home_folder().string() + text.substr(1));
  if (text.starts_with('$') || text.starts_with('~')) {
    throw Error::usage("the path '{}' is not expanded: only '~/' is", text)
        .hint("write the folder out, or start with './' if that is its real name");
  }
  return os::absolute_path(base / text);
}

fs::path existing_folder(const std::string& text, const fs::path& base) {
  fs::path folder = resolve_path(text, base);
  std::error_code ignored;
  if (!fs::is_directory(folder, ignored)) throw Error::usage("there is no folder {}", folder.string());
  return folder;
}

fs::path checked_root(const std::string& text, const fs::path& base) {
  fs::path root = resolve_path(text, base);
  if (root.string().find_first_of(":\n") != std::string::npos) {
    throw Error::usage("the root {} holds a colon or a line break, which PATH cannot carry", root.string())
        .hint("choose another folder with --root");
  }
  return root;
}

fs::path checked_upstream(const std::string& text, const fs::path& base) {
  fs::path root = existing_folder(text, base);
  std::error_code unreadable;
  if (fs::exists(root / ".bld/format", unreadable)) return root;
  throw Error::usage("{} is no root of bld that you can read", root.string())
      .hint("name the folder that was given to --root when its packages were installed");
}

std::pair<std::string, std::string> parse_source_name(const std::string& text) {
  const Strings parts = split(text, ':');
  if (parts.size() == 1) return {checked_package_name(text), ""};
  for (const std::string kind : {"Source", "Patch"}) {
    if (parts.size() != 2 || !to_lower(parts[1]).starts_with(to_lower(kind))) continue;
    if (const auto number = rpmspec::parse_number("0" + parts[1].substr(kind.size())))
      return {checked_package_name(parts[0]), kind + std::to_string(*number)};
  }
  throw Error::usage("'{}' names no source", text).hint("write PKG, PKG:SourceN or PKG:PatchN");
}

void add_cache(const std::string& text, const fs::path& base, Strings& caches) {
  if (text != "none") add_unique(caches, has_text(text, "://") ? text : resolve_path(text, base).string());
}

int parse_duration(const std::string& text) {
  constexpr size_t kMostDigits = 5;
  const std::map<std::string, int> units{{"s", 1}, {"m", 60}, {"h", 3600}};
  if (text == "0") return 0;
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto unit = units.find(text.substr(digits));
  if (digits > 0 && digits <= kMostDigits && unit != units.end()) return std::stoi(text) * unit->second;
  throw Error::usage("'{}' is no time limit", text).hint("write a number and a unit, as in 45s, 90m or 2h");
}

std::string checked_image(const std::string& text, const fs::path& base) {
  if (text == "none") return "";
  if (text.starts_with("oci:")) return "oci:" + resolve_path(text.substr(text.find(':') + 1), base).string();
  if (!has_text(text, "://")) return resolve_path(text, base);
  if (text.starts_with("docker://") && is_word(text.substr(text.find('/') + 2), "_-./:@[]") &&
      without_credentials(text) == text)
    return text;
  throw Error::usage("'{}' names no image", without_credentials(text))
      .hint(
          "name a folder, a tar archive, oci:PATH[:TAG] or docker://NAME[:TAG|@DIGEST]; a password goes to 'skopeo "
          "login'");
}

std::string checked_arch(const std::string& text) {
  if (!is_word(text, "_-+.") || text.starts_with('.')) {
    throw Error::usage("'{}' cannot name an architecture", text)
        .hint(fmt::format("write one word, such as el8_{}_gcc12", kThisMachine.in_arch));
  }
  return text;
}

std::string checked_package_name(const std::string& text) {
  if (!is_word(text, "_-+.") || text.starts_with('.') || text.starts_with('-')) {
    throw Error::usage("'{}' is not a package name", text).hint("use letters, digits and _ - + .");
  }
  return text;
}

std::pair<std::string, std::string> parse_define(const std::string& text) {
  // A blank may stand for the sign, as in rpm's --define.
  const std::string_view whole = trim(text);
  const size_t end = whole.find_first_of("= \t");
  if (end == std::string_view::npos) {
    throw Error::usage("the definition '{}' has no value", text)
        .hint(fmt::format("write NAME=VALUE, such as {}=1", text));
  }
  std::string_view value = trim(whole.substr(end));
  if (value.starts_with('=')) value = trim(value.substr(1));
  return {checked_macro_name(std::string(whole.substr(0, end))), std::string(value)};
}

std::string checked_level(const std::string& text) { return std::string(parse_level(text).name); }

Strings read_words(const YamlValue& node, const std::function<std::string(const std::string&)>& check) {
  Strings result;
  for (const YamlValue& word : node.word_list()) add_unique(result, word.checked(check));
  return result;
}

void read_gpu_archs(const YamlValue& node, const gpu::Kind& kind, Strings& archs) {
  Strings own;
  for (const YamlValue& word : node.word_list())
    own.push_back(word.checked([&](const std::string& text) { return kind.parse_arch(text); }));
  std::erase_if(archs, [&](const std::string& arch) { return kind.owns(arch); });
  archs = gpu::overlaid(archs, kind.parse_archs(own));
}

std::string read_flags(const YamlValue& node) {
  Strings flags;
  for (const YamlValue& item : node.list()) {
    for (const auto& flag : words(item.text())) {
      if (has_text(flag, "-march")) {
        throw item.error(fmt::format("'flags' holds {}, but each variant gets the -march of its level", flag))
            .hint("remove it, and list the CPU levels under 'levels'");
      }
      // As in "-O2, -g".
      if (flag != ",") flags.push_back(flag.substr(0, flag.size() - (flag.ends_with(',') ? 1 : 0)));
    }
  }
  return join(flags, " ");
}

Macros read_defines(const YamlValue& node) {
  Macros defines;
  for (const YamlValue& item : node.list()) {
    if (item.type == YamlValue::Type::kText) {
      auto [name, value] = item.checked(parse_define);
      if (!defines.emplace(name, value).second) throw item.error(fmt::format("'{}' is defined twice", name));
      continue;
    }
    for (const auto& [key, value] : item.fields()) {
      if (!defines.emplace(key.checked(checked_macro_name), value.text()).second) {
        throw key.error(fmt::format("'{}' is defined twice", key.scalar));
      }
    }
  }
  return defines;
}

}  // namespace bld::config
