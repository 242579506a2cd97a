#include "env/package_steps.hpp"

#include <fmt/format.h>

#include "env/cpu_rules.hpp"
#include "isa/level.hpp"

namespace bld::env {
namespace {

using Kind = Step::Kind;
using Use = Audience::Use;

// glibc's loader got this option together with the hwcaps folders, also where a distribution backported them.
constexpr std::string_view kLoaderHasHwcaps = "/lib64/ld-linux-x86-64.so.2 --help >/dev/null 2>&1";

Step prepend(const char* variable, const fs::path& folder, Kind kind = Kind::kPrepend) {
  return {kind, variable, Value::literal(folder)};
}

bool has_folder(const Artifact& artifact, std::string_view path) {
  const FileEntry* entry = artifact.find(path);
  return entry != nullptr && !entry->is_file();
}

// Adds one of the NAME_ variables, unless a program would take it for a setting of its own.
void add_identity(Steps& steps, Step step, Use use) {
  // Scripts tell by these which shell runs them.
  static const Strings of_shells = words("BASH_VERSION FISH_VERSION KSH_VERSION ZSH_VERSION");
  // Every gcc looks below the first two for its own programs. Autoconf's macros run "python$PYTHON_VERSION".
  static const Strings of_tools = words("GCC_ROOT BINUTILS_ROOT PYTHON_VERSION");
  const bool of_shell = contains(of_shells, step.name);
  if (!of_shell && !contains(of_tools, step.name)) return steps.push_back(std::move(step));
  // Specs read them, in their sections and from profiles. There they stay in the shell, and reach no program.
  if (use != Use::kBuild && (use != Use::kProfile || of_shell)) return;
  // An assignment to a variable that the user has exported would be exported too.
  append(steps, {{Kind::kUnset, step.name}, {Kind::kSet, step.name, step.value}});
}

Steps identity_steps(const Manifest& package, const Audience& audience) {
  const fs::path prefix = audience.root / package.directory();
  const std::string stem = variable_stem(package.name);
  const bool build = audience.use == Use::kBuild;
  // cmsBuild's profiles export none of these.
  const Kind kind = audience.use == Use::kProfile ? Kind::kSet : Kind::kExport;
  const Kind minor = build ? Kind::kExport : Kind::kSet;
  const auto of_version = [&](Kind usual) { return audience.exports_versions ? usual : Kind::kSet; };
  Steps steps;
  add_identity(steps, {kind, stem + "_ROOT", Value::literal(build ? package.tree(prefix, audience.level) : prefix)},
               audience.use);
  add_identity(steps, {of_version(kind), stem + "_VERSION", Value::literal(package.full_version)}, audience.use);
  append(steps, {{of_version(minor), stem + "_REVISION", Value::literal(package.revision)},
                 {of_version(minor), stem + "_CATEGORY", Value::literal(package.group)}});
  if (package.variants.size() == 1 || audience.use == Use::kModule) return steps;
  for (const Artifact& artifact : package.variants) {
    const std::string level_stem = stem + "_" + variable_stem(artifact.level);
    steps.push_back({minor, level_stem + "_ROOT", Value::literal(package.tree(prefix, artifact.level))});
    steps.push_back({minor, level_stem + "_VERSION", Value::literal(package.full_version)});
  }
  return steps;
}

// What finds a tree's programs and libraries. Unless the tree is `forced` on the loader, RUNPATHs reach the
// other library folders, and a search path must stay short enough for hundreds of packages.
Steps run_paths(const Artifact& artifact, const fs::path& tree, bool forced) {
  const Strings main = main_library_dirs(artifact);
  Steps steps;
  for (const auto& folder : artifact.library_dirs) {
    // Stubs are for the linker, and would hide the real library.
    if (!forced || contains(main, folder) || fs::path(folder).filename() == "stubs") continue;
    steps.push_back(prepend("LD_LIBRARY_PATH", folder.empty() || folder == "." ? tree : tree / folder));
  }
  for (const auto& folder : main) steps.push_back(prepend("LD_LIBRARY_PATH", tree / folder));
  if (has_folder(artifact, "bin")) steps.push_back(prepend("PATH", tree / "bin"));
  return steps;
}

Steps own_run_paths(const Manifest& package, const Audience& audience) {
  const fs::path prefix = audience.root / package.directory();
  const Artifact& chosen = package.artifact_for(audience.run_level);
  Steps steps = run_paths(chosen, package.tree(prefix, audience.run_level),
                          !audience.run_level.empty() && package.variants.size() > 1);
  // A bound variant adds the names that only it has. The plain ones must stay the baseline's, at any level.
  if (std::ranges::any_of(package.variants, &Artifact::is_bound)) {
    for (auto artifact = package.variants.rbegin(); artifact != package.variants.rend(); ++artifact) {
      const bool is_plain = &*artifact == (chosen.is_bound() ? package.variants.data() : &chosen);
      for (const auto& folder : artifact->is_bound() || is_plain ? main_library_dirs(*artifact) : Strings()) {
        const Step step = prepend("LD_LIBRARY_PATH", package.tree(prefix, artifact->level) / folder);
        steps.insert(is_plain ? steps.end() : steps.begin(), step);
      }
    }
  }
  // A build needs them all, and so does a level that the loader cannot choose.
  if (audience.use == Use::kBuild || (&chosen != package.variants.data() && !parse_level(chosen.level).hwcaps))
    return steps;
  for (Step& step : steps) {
    // The linker then gives a user's new program the RUNPATH that our own have.
    if (step.name == "LD_LIBRARY_PATH" &&
        contains(package.shadowing_dirs, fs::path(step.value.text()).filename().string()))
      step.name = "LD_RUN_PATH";
  }
  return steps;
}

Steps development_paths(const Artifact& artifact, const fs::path& tree) {
  Steps steps;
  for (const char* folder : {"share/pkgconfig", "lib64/pkgconfig", "lib/pkgconfig"}) {
    if (has_folder(artifact, folder)) steps.push_back(prepend("PKG_CONFIG_PATH", tree / folder));
  }
  bool for_cmake = !steps.empty() || !main_library_dirs(artifact).empty();
  for (const char* folder : {"include", "cmake", "lib/cmake", "lib64/cmake", "share/cmake"}) {
    for_cmake = for_cmake || has_folder(artifact, folder);
  }
  const auto is_archive = [](const FileEntry& file) {
    return file.path.starts_with("lib") && file.path.ends_with(".a");
  };
  if (for_cmake || std::ranges::any_of(artifact.files, is_archive)) steps.push_back(prepend("CMAKE_PREFIX_PATH", tree));
  return steps;
}

// The quoting around a path in a command is unknown, so a path that needs any goes through a variable.
Steps command_steps(const EnvStep& line, const Macros& paths) {
  Steps steps;
  std::string command = line.variable + " " + line.value;
  for (const auto& [name, path] : paths) {
    if (shell_quote(path) == path) command = replace_all(command, "${" + name + "}", path);
    if (has_text(command, name)) steps.push_back({Kind::kSet, name, Value::literal(path)});
  }
  steps.push_back({Kind::kCommand, "", Value::literal(command)});
  return steps;
}

Steps initenv_steps(const Manifest& package, const EnvStep& line, const Audience& audience) {
  const bool to_run = line.variable == "PATH" || line.variable == "LD_LIBRARY_PATH";
  const fs::path tree = package.tree(audience.root / package.directory(), to_run ? audience.run_level : audience.level);
  const Macros paths{{"BLD_PREFIX", tree}, {"BLD_ROOT", audience.root}};
  const Value value = Value::parse(line.value, paths);
  if (line.verb.ends_with("_SH") && audience.shell != Shell::kSh) return {};
  if (line.verb.ends_with("_CSH") && audience.shell != Shell::kCsh) return {};
  if (line.verb.starts_with("CMD")) {
    return audience.shell == Shell::kSh || audience.shell == Shell::kCsh ? command_steps(line, paths) : Steps{};
  }
  if (line.verb.starts_with("ALIAS")) return {{Kind::kAlias, line.variable, value}};

  const std::map<std::string, Kind> kinds{{"+PATH", Kind::kPrependIfFolder},
                                          {"SET", Kind::kExport},
                                          {"SETV", audience.use == Use::kBuild ? Kind::kExport : Kind::kSet},
                                          {"UNSET", Kind::kUnset}};
  if (!kinds.contains(line.verb) || !is_variable_name(line.variable)) {
    throw Error::usage(fmt::format("{} has an invalid line '## INITENV {} {}'", package.name, line.verb, line.variable))
        .hint("write +PATH, SET, SETV or UNSET, and then the name of a variable");
  }
  return {{kinds.at(line.verb), line.variable, value}};
}

// Chooses a variant where the loader cannot.
Steps choice_steps(const Manifest& package, const fs::path& prefix) {
  Steps steps;
  bool loader_knows_all = true;
  for (size_t i = 1; i < package.variants.size(); ++i) {
    const Artifact& artifact = package.variants[i];
    if (artifact.is_bound()) continue;
    loader_knows_all = loader_knows_all && parse_level(artifact.level).hwcaps;
    for (Step& step : run_paths(artifact, variant_tree(prefix, artifact.level), true)) {
      step.if_answer = artifact.level;
      steps.push_back(std::move(step));
    }
  }
  if (steps.empty()) return steps;
  const std::string chooser = shell_quote((prefix / kLevelChooser).string());
  const std::string command = loader_knows_all ? fmt::format("{} || {}", kLoaderHasHwcaps, chooser) : chooser;
  steps.insert(steps.begin(), {Kind::kAsk, "", Value::literal(command)});
  return steps;
}

}  // namespace

std::string profile_path(Shell shell) {
  return shell == Shell::kCsh ? "etc/profile.d/init.csh" : "etc/profile.d/init.sh";
}

Strings main_library_dirs(const Artifact& artifact) {
  Strings folders;
  for (const std::string folder : {"lib64", "lib"}) {
    if (!contains(artifact.library_dirs, folder) && !has_folder(artifact, folder)) continue;
    // The folder may be a link, or hold only links to libraries that lie elsewhere.
    const auto leads_to_library = [&](const FileEntry& file) {
      if (file.type != FileEntry::Type::kLink) return false;
      return file.path == folder || (has_text(file.path, ".so") && fs::path(file.path).parent_path() == folder);
    };
    if (contains(artifact.library_dirs, folder) || std::ranges::any_of(artifact.files, leads_to_library)) {
      folders.push_back(folder);
    }
  }
  return folders;
}

Steps package_steps(const Manifest& package, const Audience& audience) {
  const fs::path prefix = audience.root / package.directory();
  const Artifact& artifact = package.artifact_for(audience.level);
  const fs::path tree = package.tree(prefix, audience.level);
  const bool pinned = !audience.run_level.empty();
  const Steps paths = own_run_paths(package, audience);
  Steps steps = identity_steps(package, audience);
  const bool can_source = audience.shell == Shell::kSh || audience.shell == Shell::kCsh;
  if (can_source && artifact.find(profile_path(*audience.shell)) != nullptr) {
    // It may be ours with a few lines added, and must not put the dependencies' baselines before a pinned level.
    append(steps, {{Kind::kSet, "_bld_nested", Value::literal("1")},
                   {Kind::kSource, "", Value::literal(tree / profile_path(*audience.shell))},
                   {Kind::kUnset, "_bld_nested"}});
    if (pinned && package.variants.size() > 1) append(steps, paths);
  } else {
    append(steps, paths);
    append(steps, development_paths(artifact, tree));
    for (const EnvStep& line : package.env) append(steps, initenv_steps(package, line, audience));
  }
  if (!pinned) append(steps, choice_steps(package, prefix));
  // What a build makes must not depend on the model of the machine.
  if (audience.use != Use::kBuild) append(steps, cpu_steps(package));
  return steps;
}

Steps system_steps(const Dependency& package, const Audience& audience) {
  const fs::path prefix = package.system_prefix;
  const std::string stem = variable_stem(package.name);
  const Kind kind = audience.use == Use::kProfile ? Kind::kSet : Kind::kExport;
  Steps steps;
  add_identity(steps, {kind, stem + "_ROOT", Value::literal(prefix)}, audience.use);
  add_identity(steps,
               {audience.exports_versions ? kind : Kind::kSet, stem + "_VERSION", Value::literal(package.version)},
               audience.use);
  // The usual folders are searched anyway, and would hide other packages if they came first.
  if (contains(Strings{"", "/", "/usr", "/usr/local"}, package.system_prefix)) return steps;
  append(steps,
         {prepend("PATH", prefix / "bin", Kind::kPrependIfFolder),
          prepend("LD_LIBRARY_PATH", prefix / "lib", Kind::kPrependIfFolder),
          prepend("LD_LIBRARY_PATH", prefix / "lib64", Kind::kPrependIfFolder), prepend("CMAKE_PREFIX_PATH", prefix)});
  for (const char* folder : {"share/pkgconfig", "lib64/pkgconfig", "lib/pkgconfig"}) {
    steps.push_back(prepend("PKG_CONFIG_PATH", prefix / folder, Kind::kPrependIfFolder));
  }
  return steps;
}

}  // namespace bld::env
