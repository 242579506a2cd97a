#include "config/file.hpp"

#include <fmt/format.h>

#include "isa/level.hpp"
#include "os/files.hpp"

namespace bld::config {
namespace {

constexpr std::uintmax_t kLargestFile = std::uintmax_t{1} << 20U;

// A list's items are whole paths or URLs, and so is a single text that names something. Any other text is cut.
std::vector<YamlValue> place_list(const YamlValue& node, const fs::path& base) {
  const auto resolve = [&](const std::string& text) { return resolve_path(text, base); };
  const bool whole =
      node.type != YamlValue::Type::kText || (!node.scalar.empty() && os::is_present(node.checked(resolve)));
  return whole ? node.list() : node.word_list();
}

// These need not exist yet, so only a comma with a blank after it parts them.
std::vector<YamlValue> later_place_list(const YamlValue& node, const fs::path& base) {
  if (!has_text(node.scalar, ", ") || place_list(node, base).size() == 1) return node.list();
  std::vector<YamlValue> places;
  for (const auto& piece : words(replace_all(node.scalar, ", ", "\n"), "\n")) {
    places.emplace_back(node).scalar = trim(piece);
  }
  return places;
}

std::vector<fs::path> read_folders(const YamlValue& node, const fs::path& base) {
  std::vector<fs::path> folders;
  for (const YamlValue& item : place_list(node, base)) {
    add_unique(folders, item.checked([&](const std::string& text) { return existing_folder(text, base); }));
  }
  return folders;
}

Strings read_levels(const YamlValue& node) {
  Strings levels;
  for (const YamlValue& word : node.word_list()) {
    levels.emplace_back(word.checked([](const std::string& text) { return parse_level(text).name; }));
  }
  if (levels.empty()) throw node.error("'levels' is empty").hint("name at least one level, such as x86-64-v2");
  return parse_levels(levels);
}

SystemEntry read_system_entry(const Field& field, const fs::path& base) {
  SystemEntry entry;
  entry.place = field.key.place;
  if (field.value.type == YamlValue::Type::kText) {
    throw field.value.wrong_type("a map").hint("write {prefix: FOLDER}, {probe: COMMAND}, {version: NUMBER} or {}");
  }
  for (const auto& [key, value] : field.value.fields()) {
    if (key.scalar == "prefix") {
      entry.prefix = value.checked([&](const std::string& text) { return resolve_path(text, base); });
    } else if (key.scalar == "probe") {
      entry.probe = trim(value.text());
    } else if (key.scalar == "version") {
      entry.version = value.text();
      if (words(entry.version, " \t\n/") != Strings{entry.version}) throw value.wrong_type("one word");
    } else if (key.scalar == "hint") {
      entry.hint = trim(value.text());
    } else {
      throw key.unknown_key({"prefix", "probe", "version", "hint"});
    }
  }
  return entry;
}

std::map<std::string, SystemEntry> read_system(const YamlValue& node, const fs::path& base) {
  std::map<std::string, SystemEntry> system;
  for (const YamlValue& item : node.list()) {
    std::vector<Field> fields;
    if (item.type == YamlValue::Type::kMap) {
      fields = item.fields();
    } else {
      for (const YamlValue& name : item.word_list()) fields.push_back({name, {}});
    }
    for (const Field& field : fields) {
      if (!system.emplace(field.key.checked(checked_package_name), read_system_entry(field, base)).second) {
        throw field.key.error(fmt::format("'{}' is listed twice", field.key.scalar));
      }
    }
  }
  return system;
}

Strings read_urls(const YamlValue& node, const fs::path& base) {
  Strings urls;
  for (const YamlValue& item : place_list(node, base)) {
    const auto folder = [&](const std::string& path) { return existing_folder(path, base).string() + "/"; };
    urls.push_back(has_text(item.text(), "://") ? item.text() : item.checked(folder));
  }
  return urls;
}

std::vector<Mirror> read_mirrors(const YamlValue& node, const fs::path& base) {
  std::vector<Mirror> mirrors;
  if (node.type != YamlValue::Type::kMap) {
    if (Strings urls = read_urls(node, base); !urls.empty()) mirrors.push_back({"", std::move(urls)});
    return mirrors;
  }
  for (const auto& [key, value] : node.fields()) {
    mirrors.push_back({key.scalar, read_urls(value, base)});
    if (mirrors.back().replacements.empty()) throw value.wrong_type("a URL or a list of URLs");
  }
  return mirrors;
}

YamlValue read_yaml_file(const fs::path& file) {
  if (fs::file_size(file) > kLargestFile) {
    throw Error::usage("the file is larger than 1 MiB").at({file}).hint("check that it is the right file");
  }
  return parse_yaml(os::read_file(file), file);
}

// Maps merge, and other values replace.
YamlValue overlaid(YamlValue below, const YamlValue& above) {
  if (below.type != YamlValue::Type::kMap || above.type != YamlValue::Type::kMap) return above;
  std::vector<Field> fields = below.fields();
  for (const Field& field : above.fields()) {
    const auto same =
        std::ranges::find_if(fields, [&](const Field& other) { return other.key.scalar == field.key.scalar; });
    if (same == fields.end()) {
      fields.push_back(field);
    } else {
      same->value = overlaid(same->value, field.value);
    }
  }
  below.items.clear();
  for (const Field& field : fields) append(below.items, {field.key, field.value});
  return below;
}

std::map<std::string, YamlValue> presets_in(const YamlValue& file, const Strings& known) {
  std::map<std::string, YamlValue> presets;
  for (const Field& top : file.fields()) {
    for (const Field& preset : top.key.scalar == "presets" ? top.value.fields() : std::vector<Field>()) {
      if (words(preset.key.scalar, ", \t\n") != Strings{preset.key.scalar})
        throw preset.key.error("the name of a preset is one word, with no comma");
      for (const Field& field : preset.value.fields()) {
        if (!contains(known, field.key.scalar)) throw field.key.unknown_key(known);
      }
      presets[preset.key.scalar] = preset.value;
    }
  }
  return presets;
}

void read_setting(const YamlValue& key, const YamlValue& value, Config& settings, const Strings& presets) {
  const fs::path base = settings.file.parent_path();
  const std::string& name = key.scalar;
  if (name == "specs") {
    settings.specs = read_folders(value, base);
  } else if (name == "toolfiles") {
    settings.toolfiles = read_folders(value, base);
  } else if (name == "root") {
    settings.root = value.checked([&](const std::string& text) { return checked_root(text, base); });
  } else if (name == "upstream") {
    for (const YamlValue& item : place_list(value, base)) {
      settings.upstreams.push_back(item.checked([&](const std::string& text) { return checked_upstream(text, base); }));
    }
  } else if (name == "ci") {
    settings.ci = read_ci_settings(value, base, presets);
  } else if (name == "time_limit") {
    settings.timeout_seconds = value.checked(parse_duration);
  } else if (name == "image") {
    settings.image_source = value.checked([&](const std::string& text) { return checked_image(text, base); });
  } else if (name == "optional_cuda_archs") {
    settings.optional_cuda_archs = read_cuda_archs(value);
  } else if (name == "arch") {
    settings.arch = value.checked(checked_arch);
  } else if (name == "levels") {
    settings.levels = read_levels(value);
  } else if (name == "cuda_archs") {
    settings.cuda_archs = read_cuda_archs(value);
    settings.cuda_archs_place = value.place;
    settings.cuda_archs_line = value.source_line();
  } else if (name == "flags") {
    settings.flags = read_flags(value);
  } else if (name == "cxx_flags") {
    settings.cxx_flags = read_flags(value);
  } else if (name == "compilers") {
    settings.compilers = read_compilers(value);
  } else if (name == "defines") {
    settings.defines = read_defines(value);
  } else if (name == "system") {
    settings.system = read_system(value, base);
  } else if (name == "host_libraries") {
    settings.host_libraries = read_words(value);
  } else if (name == "slurm") {
    settings.slurm = read_slurm_settings(value);
  } else if (name == "packages") {
    for (const Field& entry : value.fields()) {
      const std::string package = entry.key.checked(checked_package_name);
      settings.packages[package] = read_package_settings(entry, base, settings.choices[package]);
    }
  } else if (name == "stack") {
    settings.stack = read_stack(value, presets);
  } else if (name == "mirrors") {
    settings.mirrors = read_mirrors(value, base);
  } else if (name == "cache") {
    settings.caches.clear();
    for (const YamlValue& item : later_place_list(value, base)) {
      item.checked([&](const std::string& text) { add_cache(text, base, settings.caches); });
    }
  } else if (name == "trust") {
    for (const YamlValue& item : later_place_list(value, base)) {
      settings.trust.push_back(item.checked([&](const std::string& text) { return resolve_path(text, base); }));
    }
  } else if (name == "compile_cache") {
    settings.compile_cache = value.boolean();
  }
}

}  // namespace

Macros read_compilers(const YamlValue& node) {
  static const Macros variables{{"c", "CC"}, {"cxx", "CXX"}, {"fortran", "FC"}};
  Macros compilers;
  for (const auto& [key, value] : node.fields()) {
    if (!variables.contains(key.scalar)) throw key.unknown_key({"c", "cxx", "fortran"});
    if (words(value.text()).size() != 1) throw value.wrong_type("the name of one program");
    compilers[variables.at(key.scalar)] = value.text();
  }
  return compilers;
}

void require_preset(const std::string& name, const Strings& presets) {
  if (contains(presets, name)) return;
  const std::string nearest = did_you_mean(name, presets);
  throw Error::usage(fmt::format("there is no preset '{}'", name))
      .hint(!nearest.empty()  ? nearest
            : presets.empty() ? "define it under 'presets' in build.yaml"
                              : "the presets are " + join(presets, ", "));
}

void read_config_file(Config& settings, const Strings& presets, const fs::path& presets_file) {
  Strings known = words(
      "specs toolfiles root image arch levels cuda_archs optional_cuda_archs flags cxx_flags compilers defines system "
      "host_libraries packages mirrors cache trust upstream compile_cache ci slurm time_limit stack");
  YamlValue file = read_yaml_file(settings.file);
  std::map<std::string, YamlValue> offered = presets_in(file, known);
  Strings names;
  for (const auto& preset : offered) names.push_back(preset.first);
  if (presets_file != settings.file) offered = presets_in(read_yaml_file(presets_file), known);
  for (const auto& name : presets) {
    if (!offered.contains(name)) require_preset(name, presets_file == settings.file ? names : Strings());
    if (offered.at(name).type != YamlValue::Type::kNull) file = overlaid(file, offered.at(name));
  }
  known.emplace_back("presets");
  for (const auto& [key, value] : file.fields()) {
    if (!contains(known, key.scalar)) throw key.unknown_key(known);
    // A key whose lines are all commented out keeps its default.
    if (value.type != YamlValue::Type::kNull) read_setting(key, value, settings, names);
  }
}

}  // namespace bld::config
