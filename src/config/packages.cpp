#include <fmt/format.h>

#include "base/hash.hpp"
#include "config/file.hpp"
#include "rpmspec/directives.hpp"

namespace bld::config {
namespace {

// A path may have 4,096 characters, and the package's own files need some.
constexpr int kMostPadding = 2048;

Strings read_flag_words(const YamlValue& node) {
  Strings flags;
  for (const YamlValue& item : node.list()) append(flags, rpmspec::flag_words(item.text()));
  return flags;
}

// The values of a directive that takes one line each. {0: TEXT} stands for "0 TEXT" where sources are numbered.
std::vector<YamlValue> directive_lines(const YamlValue& node, bool numbered) {
  std::vector<YamlValue> result;
  for (const YamlValue& item : node.list()) {
    if (!numbered || item.type != YamlValue::Type::kMap) {
      result.push_back(item);
      continue;
    }
    for (const auto& [key, value] : item.fields()) {
      const int number = key.integer(0, 9999);
      for (YamlValue line : value.list()) {
        line.scalar = fmt::format("{} {}", number, line.text());
        result.push_back(std::move(line));
      }
    }
  }
  return result;
}

void read_directive(const std::string& key, const YamlValue& value, std::vector<DirectiveSetting>& directives) {
  const std::string name = variable_stem(key);
  if (contains(Strings{"vectorize", "network", "mixes_levels"}, key) || gpu::find_kind(key) != nullptr) {
    directives.push_back({name, "", value.boolean(), value.place});
  } else if (const auto enabled = value.as_boolean()) {
    if (*enabled) throw value.wrong_type("the directive's arguments, or false");
    directives.push_back({name, "", false, value.place});
  } else if (contains(Strings{"drop_flags", "dispatches", "expect"}, key)) {
    const Strings arguments = key == "drop_flags" ? read_flag_words(value) : read_words(value);
    if (!arguments.empty()) directives.push_back({name, join(arguments, " "), true, value.place});
  } else if (key == "tolerance") {
    directives.push_back({name, join(mapped(value.word_list(), &YamlValue::scalar), " "), true, value.place});
  } else if (key == "debug_info") {
    const std::string choice = to_lower(value.text());
    if (!contains(Strings{"keep", "strip", "split"}, choice)) throw value.wrong_type("keep, strip or split");
    directives.push_back({name, choice, true, value.place});
  } else {
    for (const YamlValue& line : directive_lines(value, key == "sha256" || key == "alternate")) {
      const std::string argument(trim(line.text()));
      if (argument.empty() || has_text(argument, "\n")) throw line.wrong_type("one line of text, or a list of them");
      const bool bare_digest = key == "sha256" && is_sha256(to_lower(argument));
      directives.push_back({name, bare_digest ? "0 " + argument : argument, true, line.place});
    }
  }
}

}  // namespace

PackageSettings read_package_settings(const Field& entry, const fs::path& base, PackageChoices& choices) {
  PackageSettings package{.place = entry.key.place};
  const auto read_version = [&](const YamlValue& value) {
    value.checked([](const std::string& text) { rpmspec::check_path_word("version", text); });
    choices.version = value.text();
  };
  const auto read_readers = [&](const YamlValue& value) {
    if (value.as_boolean() == true || words(value.text()).empty()) throw value.wrong_type("a group, or false");
    choices.readers = value.as_boolean() ? "" : value.text();
    choices.readers_place = value.place;
  };
  KeyReaders readers{{"defines", [&](auto& value) { package.defines = read_defines(value); }},
                     {"flags", [&](auto& value) { package.flags = read_flags(value); }},
                     {"host_libraries", [&](auto& value) { package.host_libraries = read_words(value); }},
                     {"source", [&](auto& value) { package.source = value.checked(resolve_path, base); }},
                     {"version", read_version},
                     {"compilers", [&](auto& value) { choices.compilers = read_compilers(value); }},
                     {"readers", read_readers},
                     {"padding", [&](auto& value) { package.padding = value.integer(kDefaultPadding, kMostPadding); }}};
  Strings directives = words(
      "mixes_levels vectorize network sha256 alternate sed drop_flags dispatches expect bench results tolerance "
      "debug_info");
  for (const gpu::Kind* kind : gpu::kinds()) {
    directives.push_back(kind->key);
    readers[kind->list_key()] = [&package, kind](auto& value) { read_gpu_archs(value, *kind, package.gpu_archs); };
  }
  for (const auto& name : directives)
    readers[name] = [&package, name](const YamlValue& value) { read_directive(name, value, package.directives); };
  Strings seen;
  for (auto [key, value] : entry.value.fields()) {
    key.scalar = to_lower(key.scalar);
    const auto& read = key.reader_in(readers);
    if (contains(seen, key.scalar)) throw key.error(fmt::format("duplicate key '{}'", key.scalar));
    seen.push_back(key.scalar);
    if (key.scalar != "flags" || value.type != YamlValue::Type::kNull) read(value);
  }
  return package;
}

}  // namespace bld::config
