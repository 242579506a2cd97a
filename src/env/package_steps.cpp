#include "env/package_steps.hpp"
#include "isa/level.hpp"

namespace bld::env {
namespace {

using Kind = Step::Kind;
using Use = Audience::Use;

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
    throw Error::usage("{} has an invalid line '## INITENV {} {}'", package.name, line.verb, line.variable)
        .hint("write +PATH, SET, SETV or UNSET, and then the name of a variable");
  }
  return {{kinds.at(line.verb), line.variable, value}};
}

// Prints GLIBC_TUNABLES with $mask in place of an earlier pin's. glibc heeds only the last list of masks, so
// the user's own are merged into it.
std::string merge_tunables() {
  return "set -f; IFS=:; old=; rest=; for item in $GLIBC_TUNABLES; do case $item in glibc.cpu.hwcaps=*) "
         "old=${item#*=};; "
         "?*) rest=$rest:$item;; esac; done; IFS=,; new=; for item in $old; do case $item in " +
         join({kFolderMasks.begin(), kFolderMasks.end()}, "|") +
         ") ;; ?*) new=$new,$item;; esac; done; new=$new${mask:+,$mask}; "
         "rest=$rest${new:+:glibc.cpu.hwcaps=${new#,}}; printf %s \"${rest#:}\"";
}

}  // namespace

std::string profile_path(Shell shell) {
  return shell == Shell::kCsh ? "etc/profile.d/init.csh" : "etc/profile.d/init.sh";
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
    append(steps, development_paths(package, audience));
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
  append(steps, {prepend("PATH", prefix / "bin", Kind::kPrependIfFolder),
                 prepend("LD_LIBRARY_PATH", prefix / "lib", Kind::kPrependIfFolder),
                 prepend("LD_LIBRARY_PATH", prefix / "lib64", Kind::kPrependIfFolder)});
  append(steps, system_development_paths(prefix, audience));
  return steps;
}

Steps system_steps(const Manifest& package, const Audience& audience) {
  Steps steps;
  for (const Dependency& dependency : package.dependencies) {
    if (dependency.directory.empty() && package.auto_dependencies) append(steps, system_steps(dependency, audience));
  }
  return steps;
}

Steps pin_steps(const std::string& level, Audience::Use use) {
  // A baseline's library folder holds the hwcaps links, so putting it first is not enough.
  const std::string mask = mask_of_folders_above(parse_level(level));
  Steps steps{{Step::Kind::kExport, "BLD_LEVEL", Value::literal(level)}};
  if (use != Audience::Use::kBuild) {
    append(steps, {{Step::Kind::kAsk, "", Value::literal("mask=" + mask + "; " + merge_tunables())},
                   {Step::Kind::kExport, "GLIBC_TUNABLES", Value::variable(std::string(kAnswer))},
                   {Step::Kind::kUnset, "GLIBC_TUNABLES", {}, ""}});
  } else if (!mask.empty()) {
    // A build inherits no tunables, which spares each section the shell that would merge them.
    steps.push_back({Step::Kind::kExport, "GLIBC_TUNABLES", Value::literal("glibc.cpu.hwcaps=" + mask)});
  }
  return steps;
}

}  // namespace bld::env
