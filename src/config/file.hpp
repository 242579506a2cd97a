#pragma once

#include "config/config.hpp"
#include "config/yaml.hpp"
#include "gpu/kind.hpp"

namespace bld::config {

// Reads settings.file, with those presets of `presets_file` laid over it, over the defaults in `settings`.
void read_config_file(Config& settings, const Strings& presets, const fs::path& presets_file);

// One entry of `packages`.
PackageSettings read_package_settings(const Field& entry, const fs::path& base, PackageChoices& choices);
std::vector<StackItem> read_stack(const YamlValue& node, const Strings& presets);
CiSettings read_ci_settings(const YamlValue& node, const fs::path& base, const Strings& presets);
// Throws unless it is one of those.
void require_preset(const std::string& name, const Strings& presets);
SlurmSettings read_slurm_settings(const YamlValue& node);

// The values that both the file and the command line have. The checks throw usage errors without a place.

fs::path home_folder();
// Absolute, with `~` for the home folder.
fs::path resolve_path(const std::string& text, const fs::path& base);
fs::path existing_folder(const std::string& text, const fs::path& base);
fs::path checked_root(const std::string& text, const fs::path& base);
// Of PKG, PKG:SourceN or PKG:PatchN: the package, and Source::tag or nothing.
std::pair<std::string, std::string> parse_source_name(const std::string& text);
// Adds a URL or a folder. "none" adds nothing.
void add_cache(const std::string& text, const fs::path& base, Strings& caches);
// With an absolute path, if it has one. Empty for "none".
std::string checked_image(const std::string& text, const fs::path& base);
std::string checked_arch(const std::string& text);
std::string checked_package_name(const std::string& text);
// Seconds, from "45s", "90m" or "2h". "0" is none.
int parse_duration(const std::string& text);
// From NAME=VALUE.
std::pair<std::string, std::string> parse_define(const std::string& text);

// The values that both the top level and `packages` have.

// Each once, as `check` returns it.
Strings read_words(const YamlValue& node,
                   const std::function<std::string(const std::string&)>& check = std::identity());
std::string checked_level(const std::string& text);
// They take the place of that kind's in `archs`.
void read_gpu_archs(const YamlValue& node, const gpu::Kind& kind, Strings& archs);
std::string read_flags(const YamlValue& node);
Macros read_defines(const YamlValue& node);
Macros read_compilers(const YamlValue& node);

}  // namespace bld::config
