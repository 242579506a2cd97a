#include "config/file.hpp"

#include <fmt/format.h>

#include "isa/level.hpp"
#include "os/files.hpp"

namespace bld::config {
namespace {

constexpr std::uintmax_t kLargestFile = std::uintmax_t{1} << 20U;

// A list's items are whole paths or URLs, and so is a single text that names something. Any other text is cut.
std::vector<YamlValue> place_list(const YamlValue& node, const fs::path& base) {
  const bool whole =
      node.type != YamlValue::Type::kText || (!node.scalar.empty() && os::is_present(node.checked(resolve_path, base)));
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

std::vector<fs::path> read_paths(const std::vector<YamlValue>& items, decltype(resolve_path) check,
                                 const fs::path& base) {
  std::vector<fs::path> paths;
  for (const YamlValue& item : items) add_unique(paths, item.checked(check, base));
  return paths;
}

Strings read_levels(const YamlValue& node) {
  const Strings levels = read_words(node, checked_level);
  if (levels.empty())
    throw node.error("'levels' is empty").hint("name at least one level, such as " + words(kThisMachine.levels)[0]);
  return parse_levels(levels);
}

SystemEntry read_system_entry(const Field& field, const fs::path& base) {
  SystemEntry entry;
  entry.place = field.key.place;
  if (field.value.type == YamlValue::Type::kText) {
    throw field.value.wrong_type("a map").hint("write {prefix: FOLDER}, {probe: COMMAND}, {version: NUMBER} or {}");
  }
  const auto read_version = [&](const YamlValue& value) {
    entry.version = value.text();
    if (words(entry.version, " \t\n/") != Strings{entry.version}) throw value.wrong_type("one word");
  };
  field.value.read_keys({{"prefix", [&](auto& value) { entry.prefix = value.checked(resolve_path, base); }},
                         {"probe", [&](auto& value) { entry.probe = trim(value.text()); }},
                         {"version", read_version},
                         {"hint", [&](auto& value) { entry.hint = trim(value.text()); }}});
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
  return mapped(place_list(node, base), [&](const YamlValue& item) {
    return has_text(item.text(), "://") ? item.text() : item.checked(existing_folder, base).string() + "/";
  });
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
    Field* same = find_by(fields, field.key.scalar, [](const Field& other) { return other.key.scalar; });
    if (same == nullptr) {
      fields.push_back(field);
    } else {
      same->value = overlaid(same->value, field.value);
    }
  }
  below.items.clear();
  for (const Field& field : fields) append(below.items, {field.key, field.value});
  return below;
}

std::map<std::string, YamlValue> presets_in(const YamlValue& file, const KeyReaders& readers) {
  std::map<std::string, YamlValue> presets;
  for (const Field& top : file.fields()) {
    for (const Field& preset : top.key.scalar == "presets" ? top.value.fields() : std::vector<Field>()) {
      if (words(preset.key.scalar, ", \t\n") != Strings{preset.key.scalar})
        throw preset.key.error("the name of a preset is one word, with no comma");
      for (const Field& field : preset.value.fields()) field.key.reader_in(readers);
      presets[preset.key.scalar] = preset.value;
    }
  }
  return presets;
}

KeyReaders top_level_readers(Config& to, const fs::path& base, const Strings& presets) {
  const auto read_packages = [&](const YamlValue& value) {
    for (const Field& entry : value.fields()) {
      const std::string package = entry.key.checked(checked_package_name);
      to.packages[package] = read_package_settings(entry, base, to.choices[package]);
    }
  };
  const auto read_caches = [&](const YamlValue& value) {
    to.caches.clear();
    for (const YamlValue& item : later_place_list(value, base)) item.checked(add_cache, base, to.caches);
  };
  KeyReaders readers{
      {"specs", [&](auto& value) { to.specs = read_paths(place_list(value, base), existing_folder, base); }},
      {"toolfiles", [&](auto& value) { to.toolfiles = read_paths(place_list(value, base), existing_folder, base); }},
      {"root", [&](auto& value) { to.root = value.checked(checked_root, base); }},
      {"upstream", [&](auto& value) { to.upstreams = read_paths(place_list(value, base), checked_upstream, base); }},
      {"ci", [&](auto& value) { to.ci = read_ci_settings(value, base, presets); }},
      {"time_limit", [&](auto& value) { to.timeout_seconds = value.checked(parse_duration); }},
      {"image", [&](auto& value) { to.image_source = value.checked(checked_image, base); }},
      {"arch", [&](auto& value) { to.arch = value.checked(checked_arch); }},
      {"levels", [&](auto& value) { to.all_levels = read_levels(value); }},
      {"flags", [&](auto& value) { to.flags = read_flags(value); }},
      {"cxx_flags", [&](auto& value) { to.cxx_flags = read_flags(value); }},
      {"compilers", [&](auto& value) { to.compilers = read_compilers(value); }},
      {"defines", [&](auto& value) { to.defines = read_defines(value); }},
      {"system", [&](auto& value) { to.system = read_system(value, base); }},
      {"host_libraries", [&](auto& value) { to.host_libraries = read_words(value); }},
      {"slurm", [&](auto& value) { to.slurm = read_slurm_settings(value); }},
      {"packages", read_packages},
      {"stack", [&](auto& value) { to.stack = read_stack(value, presets); }},
      {"mirrors", [&](auto& value) { to.mirrors = read_mirrors(value, base); }},
      {"cache", read_caches},
      {"trust", [&](auto& value) { to.trust = read_paths(later_place_list(value, base), resolve_path, base); }},
      {"compile_cache", [&](auto& value) { to.compile_cache = value.boolean(); }}};
  for (const gpu::Kind* kind : gpu::kinds()) {
    readers["optional_" + kind->list_key()] = [&to, kind](auto& value) {
      read_gpu_archs(value, *kind, to.optional_gpu_archs);
    };
    readers[kind->list_key()] = [&to, kind](const YamlValue& value) {
      read_gpu_archs(value, *kind, to.gpu_archs);
      to.gpu_archs_lines[kind->key] = {value.place, value.source_line()};
    };
  }
  return readers;
}

}  // namespace

Macros read_compilers(const YamlValue& node) {
  Macros compilers;
  const auto into = [&](const char* variable) {
    return [&compilers, variable](const YamlValue& value) {
      if (words(value.text()).size() != 1) throw value.wrong_type("the name of one program");
      compilers[variable] = value.text();
    };
  };
  node.read_keys({{"c", into("CC")}, {"cxx", into("CXX")}, {"fortran", into("FC")}});
  return compilers;
}

void require_preset(const std::string& name, const Strings& presets) {
  if (contains(presets, name)) return;
  const std::string nearest = did_you_mean(name, presets);
  throw Error::usage("there is no preset '{}'", name)
      .hint(!nearest.empty()  ? nearest
            : presets.empty() ? "define it under 'presets' in build.yaml"
                              : "the presets are " + join(presets, ", "));
}

void read_config_file(Config& settings, const Strings& presets, const fs::path& presets_file) {
  const fs::path base = settings.file.parent_path();
  Strings names;
  KeyReaders readers = top_level_readers(settings, base, names);
  YamlValue file = read_yaml_file(settings.file);
  std::map<std::string, YamlValue> offered = presets_in(file, readers);
  names = keys_of(offered);
  if (presets_file != settings.file) offered = presets_in(read_yaml_file(presets_file), readers);
  for (const auto& name : presets) {
    if (!offered.contains(name)) require_preset(name, presets_file == settings.file ? names : Strings());
    if (offered.at(name).type != YamlValue::Type::kNull) file = overlaid(file, offered.at(name));
  }
  readers["presets"] = [](const YamlValue&) {};
  for (const auto& [key, value] : file.fields()) {
    const auto& read = key.reader_in(readers);
    // A key whose lines are all commented out keeps its default.
    if (value.type != YamlValue::Type::kNull) read(value);
  }
}

}  // namespace bld::config
