#include "env/script.hpp"

#include <fmt/format.h>

#include <set>

#include "base/error.hpp"
#include "env/modules.hpp"
#include "env/package_steps.hpp"
#include "env/steps.hpp"
#include "env/toolfiles.hpp"
#include "env/writers.hpp"
#include "isa/cpu.hpp"
#include "isa/level.hpp"

namespace bld::env {
namespace {

// With room for what the variable held before.
constexpr size_t kLongestSearchPath = size_t{124} << 10U;

Steps steps_of(const Selection& selection, const Audience& audience) {
  Steps steps;
  for (const Dependency& package : selection.system) append(steps, system_steps(package, audience));
  for (const Manifest* package : selection.packages) append(steps, package_steps(*package, audience));
  return steps;
}

// Each with its length. Folders that may not exist count only with `possible`.
std::map<std::string, size_t> overlong_paths(const Steps& steps, bool possible) {
  std::map<std::string, size_t> lengths;
  std::set<std::pair<std::string, std::string>> seen;
  for (const Step& step : steps) {
    if (!(possible ? step.prepends() : step.kind == Step::Kind::kPrepend && !step.if_answer)) continue;
    const std::string folder = step.value.text();
    if (seen.emplace(step.name, folder).second) lengths[step.name] += folder.size() + 1;
  }
  return without(lengths, [](const auto& entry) { return entry.second <= kLongestSearchPath; });
}

// The kernel starts no program while a variable is longer than 128 KiB. A search path that would be so long names the
// root by `plain_root`, if that is given. Throws if it is still too long.
void fit_search_paths(Steps& steps, const fs::path& root, const fs::path& plain_root) {
  const auto to_shorten = plain_root.empty() ? std::map<std::string, size_t>{} : overlong_paths(steps, true);
  for (Step& step : steps) {
    if (!step.prepends() || !to_shorten.contains(step.name)) continue;
    for (Value::Piece& piece : step.value.pieces) {
      if (!piece.is_variable) piece.text = replace_all(piece.text, root.string() + "/", plain_root.string() + "/");
    }
  }
  const auto overlong = overlong_paths(steps, false);
  if (overlong.empty()) return;
  const auto& [name, length] = *overlong.begin();
  throw Error::failure("{} would have {} characters, and the kernel allows 128 KiB", name, length)
      .hint("use a shorter root, or fewer dependencies");
}

// A shell copies a search path for each change, so many profiles in a row take quadratic time. While none of them is
// newer than our own, their steps are taken together. `one_by_one` is the text for the other case.
std::string at_once_if_unchanged(Shell shell, const Manifest& package, const std::vector<Manifest>& dependencies,
                                 const fs::path& root, const std::string& one_by_one) {
  const bool sh = shell == Shell::kSh;
  const auto file_of = [&](const Manifest& owner) {
    const std::string file = root / owner.directory() / profile_path(shell);
    return sh ? shell_quote(file) : csh_quote(file);
  };
  std::string tests;
  Steps steps;
  for (const Manifest& dependency : dependencies) {
    if (dependency.variants.front().find(profile_path(shell)) != nullptr) return one_by_one;
    tests += fmt::format(fmt::runtime(sh ? "[ -r {0} ] && [ ! {0} -nt {1} ] || _bld_nested=2\n"
                                         : "if ( ! -r {0} || -M {0} > -M {1} ) set _bld_nested = 2\n"),
                         file_of(dependency), file_of(package));
    append(steps, package_steps(dependency, {Audience::Use::kProfile, shell, root}));
  }
  return tests +
         (sh ? fmt::format("if [ $_bld_nested = 1 ]; then\n{}else\n{}fi\n", write_sh(steps), one_by_one)
             : fmt::format("if ( \"$_bld_nested\" != 2 ) then\n{}else\n{}endif\n", write_csh(steps), one_by_one));
}

// The outermost profile loads the whole closure, and tells the others not to. So does a build.
std::string dependency_block(Shell shell, const Manifest& package, const fs::path& root,
                             const std::vector<Manifest>& manifests) {
  if (!package.auto_dependencies || package.dependencies.empty()) return "";
  const bool sh = shell == Shell::kSh;
  std::string body;
  const Strings installed = package.dependency_directories();
  for (const auto& directory : installed) {
    const std::string file = root / directory / profile_path(shell);
    // A missing file would end the user's shell.
    body += sh ? fmt::format("if [ -r {0} ]; then . {0}; else printf 'bld: cannot read %s\\n' {0} >&2; fi\n",
                             shell_quote(file))
               : fmt::format("source {}\n", csh_quote(file));
  }
  if (!manifests.empty() && manifests.size() == installed.size())
    body = at_once_if_unchanged(shell, package, manifests, root, body);
  const Steps system = system_steps(package, {Audience::Use::kProfile, shell, root});
  body.insert(0, sh ? write_sh(system) : write_csh(system));
  if (sh) {
    return "if [ -z \"${_CMSBUILD_BUILD_ENV_-}${_bld_nested-}\" ]; then\n_bld_nested=1\n" + body +
           "unset _bld_nested\nfi\n";
  }
  return "if ( ! $?_CMSBUILD_BUILD_ENV_ && ! $?_bld_nested ) then\nset _bld_nested\n" + body +
         "unset _bld_nested\nendif\n";
}

std::string init_script(Shell shell, const Manifest& package, const fs::path& root,
                        const std::vector<Manifest>& dependencies) {
  const Steps own = package_steps(package, {Audience::Use::kProfile, shell, root});
  return "# Written by bld at install. Source it; edits are lost at the next install.\n" +
         dependency_block(shell, package, root, dependencies) + (shell == Shell::kSh ? write_sh(own) : write_csh(own));
}

// These need no folder but their prefix's in MODULEPATH.
void add_module_files(const Manifest& package, const fs::path& root, Macros& files) {
  Module module{module_version(package.full_version)};
  for (const Dependency& dependency : package.dependencies) {
    if (package.auto_dependencies && !dependency.directory.empty())
      module.needs.push_back(
          {dependency.name, module_version(dependency.version), root / dependency.directory / kModuleFolder});
  }
  for (auto& [path, text] : module_files(package, root, module))
    files[fs::path(kModuleFolder) / path] = std::move(text);
  // The hash keeps a dependency's name unique, and this lets a person leave it out. Lmod passes this file's path
  // to a shell without quotes.
  if (package.version != package.full_version && shell_quote(root.string()) == root) {
    files[fmt::format("{}/{}/.modulerc", kModuleFolder, package.name)] =
        "#%Module1.0\n" + module_version_line(package.name + "/" + module.version, package.version) + "\n";
  }
}

}  // namespace

Shell parse_shell(std::string_view name) {
  const std::string program = to_lower(fs::path(name).filename().string());
  if (contains(Strings{"sh", "bash", "dash", "ksh", "zsh"}, program)) return Shell::kSh;
  if (program == "csh" || program == "tcsh") return Shell::kCsh;
  if (program == "fish") return Shell::kFish;
  throw Error::usage("unknown shell '{}'", name).hint("the shells are sh, csh and fish");
}

Selection Selection::of(const std::vector<Manifest>& closure, const fs::path& root) {
  Selection selection{.root = root};
  std::set<std::string> names;
  for (const Manifest& manifest : closure) {
    selection.packages.push_back(&manifest);
    for (const Dependency& dependency : manifest.dependencies) {
      if (dependency.directory.empty() && names.insert(dependency.name).second) selection.system.push_back(dependency);
    }
  }
  return selection;
}

Macros plain_variables(const Selection& selection, Macros base) {
  const Audience audience{Audience::Use::kSession, std::nullopt, selection.root};
  Macros all = base;
  for (const Step& step : steps_of(selection, audience)) {
    if (step.if_answer) continue;
    std::string value;
    for (const Value::Piece& piece : step.value.pieces) value += piece.is_variable ? all[piece.text] : piece.text;
    if (step.prepends() && !all[step.name].empty()) value += ":" + all[step.name];
    if (step.prepends() || step.kind == Step::Kind::kExport) base[step.name] = value;
    if (step.kind == Step::Kind::kUnset) base.erase(step.name);
    all[step.name] = value;
  }
  return base;
}

std::string script(Shell shell, const Selection& selection) {
  const std::string level = selection.level.empty() ? "" : std::string(parse_level(selection.level).name);
  const bool pinned =
      !level.empty() && (!selection.for_build || selection.level_runs_here.value_or(isa::can_run(level)));
  const Audience audience{selection.for_build ? Audience::Use::kBuild : Audience::Use::kSession,
                          shell,
                          selection.root,
                          level,
                          pinned ? level : "",
                          selection.exports_versions};
  Steps steps;
  if (selection.for_build) steps.push_back({Step::Kind::kExport, "_CMSBUILD_BUILD_ENV_", Value::literal("1")});
  if (pinned) append(steps, pin_steps(level, audience.use));
  append(steps, steps_of(selection, audience));
  fit_search_paths(steps, selection.root, selection.plain_root);

  if (shell == Shell::kSh) return write_sh(steps, selection.for_build);
  return shell == Shell::kCsh ? write_csh(steps) : write_fish(steps);
}

Macros profile_files(const Manifest& package, const fs::path& root, const std::vector<Manifest>& dependencies) {
  Macros files;
  for (const Shell shell : {Shell::kSh, Shell::kCsh})
    files[profile_path(shell)] = init_script(shell, package, root, dependencies);
  for (auto& [name, text] : fill_toolfiles(package, root)) files["etc/scram.d/" + name] = std::move(text);
  add_module_files(package, root, files);
  return without(std::move(files),
                 [&](const auto& file) { return package.variants.at(0).find(file.first) != nullptr; });
}

}  // namespace bld::env
