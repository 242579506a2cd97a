#include "config/config.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/file.hpp"
#include "gpu/kind.hpp"
#include "isa/level.hpp"
#include "os/files.hpp"
#include "os/process.hpp"

namespace bld::config {

namespace {

bool is_config_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

// Its author chooses what runs as you, and whoever can write to a folder above yours could leave one there.
fs::path unless_foreign(const fs::path& file, const fs::path& here) {
  const bool open_to_all = (fs::status(file.parent_path()).permissions() & fs::perms::others_write) != fs::perms::none;
  if (file.parent_path() == here && !open_to_all) return file;
  for (const auto look : {::lstat, ::stat}) {
    struct stat status {};
    if (look(file.c_str(), &status) != 0 || status.st_uid == 0 || status.st_uid == ::geteuid()) continue;
    throw Error::usage("the nearest build.yaml belongs to another user, number {}", status.st_uid)
        .at({file})
        .hint(fmt::format("if you trust it, pass --config {}; otherwise write one here", shell_quote(file.string())));
  }
  return file;
}

// The XDG rules say to ignore a relative value.
fs::path xdg_folder(const char* variable, const char* below_home) {
  const fs::path given = os::get_env(variable);
  return os::absolute_path((given.is_absolute() ? given : home_folder() / below_home) / "bld");
}

Strings option_words(const Strings& values, std::string_view option) {
  Strings all = words(join(values, ","), ", \t");
  if (all.empty()) throw Error::usage("{} is empty", option);
  return all;
}

void apply_source_option(const std::string& text, const fs::path& here, Settings& settings) {
  const size_t sign = text.find('=');
  if (sign == std::string::npos) throw Error::usage("--source takes PKG=PATH or PKG:SourceN=PATH, not '{}'", text);
  const fs::path path = resolve_path(text.substr(sign + 1), here);
  if (!os::is_present(path)) throw Error::usage("--source: there is no file or folder {}", path.string());
  const auto [package, tag] = parse_source_name(text.substr(0, sign));
  settings.source_overrides[package][tag] = path;
}

void apply_options(const Options& options, const fs::path& here, Settings& settings) {
  std::vector<fs::path> specs;
  for (const auto& folder : options.specs) add_unique(specs, existing_folder(folder, here));
  for (const fs::path& folder : settings.specs) add_unique(specs, folder);
  const bool has_own_specs = !settings.specs.empty() && !settings.installed && specs != settings.specs;
  settings.specs = specs;

  settings.is_overridden = has_own_specs || !options.defines.empty() || !options.levels.empty() ||
                           !options.image.empty() || (!options.arch.empty() && options.arch != settings.arch);
  if (options.root) settings.root = checked_root(*options.root, here);
  std::vector<fs::path> upstreams;
  for (const auto& folder : options.upstreams) add_unique(upstreams, checked_upstream(folder, here));
  for (const fs::path& folder : settings.upstreams) add_unique(upstreams, folder);
  settings.upstreams = upstreams;
  if (!options.time_limit.empty()) settings.timeout_seconds = parse_duration(options.time_limit);
  if (!options.image.empty()) settings.image_source = checked_image(options.image, here);
  if (!options.arch.empty()) settings.arch = checked_arch(options.arch);
  if (!options.levels.empty()) settings.all_levels = parse_levels(option_words(options.levels, "--levels"));
  for (const auto& [key, texts] : options.gpu_archs) {
    if (texts.empty()) continue;
    const gpu::Kind* kind = gpu::find_kind(key);
    settings.gpu_archs = gpu::overlaid(settings.gpu_archs, kind->parse_archs(option_words(texts, kind->option())));
    std::erase_if(settings.optional_gpu_archs, [&](const std::string& arch) { return kind->owns(arch); });
    settings.gpu_archs_lines.erase(key);
    settings.is_overridden = true;
  }
  for (const auto& text : options.defines) {
    const auto [name, value] = parse_define(text);
    settings.defines[name] = value;
    settings.given_defines.push_back(name);
    for (auto& package : settings.packages) package.second.defines.erase(name);
  }
  for (const auto& text : options.sources) apply_source_option(text, here, settings);
  if (!options.caches.empty()) settings.caches.clear();
  for (const auto& text : options.caches) add_cache(text, here, settings.caches);
  for (const auto& text : options.trust) settings.trust.push_back(resolve_path(text, here));

  if (!contains(Strings{"", "none", "bubblewrap"}, options.sandbox)) {
    throw Error::usage("--sandbox takes 'bubblewrap' or 'none', not '{}'", options.sandbox);
  }
  if (options.jobs < 0) throw Error::usage("-j takes a positive number, not {}", options.jobs);
  settings.sandbox = options.sandbox != "none";
  if (!settings.sandbox && !settings.image_source.empty()) {
    throw Error::usage("only the sandbox can enter an image").hint("drop --sandbox none, or pass --image none");
  }
  settings.offline = options.offline;
  settings.jobs = options.jobs > 0 ? options.jobs : os::available_cpus();
}

void keep_upstreams_apart(Settings& settings) {
  const fs::path root = fs::weakly_canonical(settings.root);
  // Whoever fills the central root may use the same build.yaml.
  std::erase_if(settings.upstreams, [&](const fs::path& upstream) { return fs::canonical(upstream) == root; });
  for (const fs::path& upstream : settings.upstreams) {
    if (!os::is_within(root, fs::canonical(upstream)) && !os::is_within(fs::canonical(upstream), root)) continue;
    throw Error::usage("the root {} and the upstream root {} lie inside one another", root.string(), upstream.string())
        .hint("choose another --root");
  }
}

}  // namespace

fs::path find_config_file(const Options& options) {
  const fs::path here = fs::current_path();
  if (options.config) {
    fs::path file = resolve_path(*options.config, here);
    if (is_config_file(file / "build.yaml")) return file / "build.yaml";
    if (!is_config_file(file)) throw Error::usage("--config: there is no file {}", file.string());
    return file;
  }
  for (fs::path folder = here;; folder = folder.parent_path()) {
    if (is_config_file(folder / "build.yaml")) return unless_foreign(folder / "build.yaml", here);
    if (!folder.has_relative_path()) break;
  }
  return is_config_file(options.installed_config) ? os::absolute_path(options.installed_config) : fs::path();
}

void choose_levels(Settings& settings, const Machine& of_platform) {
  const Machine* named = machine_named_in(settings.arch);
  settings.levels = levels_for(named != nullptr ? *named : of_platform, settings.all_levels);
}

Config load_settings(const Options& options) {
  const fs::path here = fs::current_path();
  std::error_code ignored;
  Config settings;
  settings.file = find_config_file(options);
  settings.installed = fs::equivalent(settings.file, options.installed_config, ignored);
  for (const Machine* machine : kMachines) append(settings.all_levels, words(machine->levels));
  settings.cache_dir = xdg_folder("XDG_CACHE_HOME", ".cache");
  settings.caches = {settings.cache_dir / "binaries"};

  const fs::path base = settings.file.parent_path();
  settings.lock_file = (settings.file.empty() || settings.installed ? settings.cache_dir : base) / "bld.lock";
  const Strings& presets = settings.presets =
      options.presets.empty() ? Strings() : option_words(options.presets, "--preset");
  if (!settings.file.empty()) {
    if (fs::is_directory(base / "specs", ignored)) settings.specs = {base / "specs"};
    if (fs::is_directory(base / "toolfiles", ignored)) settings.toolfiles = {base / "toolfiles"};
    read_config_file(settings, presets, options.presets_file.empty() ? settings.file : options.presets_file);
  } else if (!presets.empty()) {
    require_preset(presets[0], {});
  }
  apply_options(options, here, settings);
  if (settings.root.empty()) {
    settings.root = checked_root(xdg_folder("XDG_DATA_HOME", ".local/share"), here);
  }
  choose_levels(settings, kThisMachine);
  keep_upstreams_apart(settings);
  settings.libexec = options.libexec;
  learn_secret_defines(settings);
  return settings;
}

}  // namespace bld::config
