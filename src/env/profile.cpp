#include "env/profile.hpp"

#include <fmt/format.h>

#include "env/modules.hpp"
#include "env/package_steps.hpp"
#include "env/toolfiles.hpp"
#include "env/writers.hpp"

namespace bld::env {
namespace {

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
  size_t installed = 0;
  for (const Dependency& dependency : package.dependencies) {
    if (dependency.directory.empty()) continue;
    ++installed;
    const std::string file = root / dependency.directory / profile_path(shell);
    // A missing file would end the user's shell.
    body += sh ? fmt::format("if [ -r {0} ]; then . {0}; else printf 'bld: cannot read %s\\n' {0} >&2; fi\n",
                             shell_quote(file))
               : fmt::format("source {}\n", csh_quote(file));
  }
  if (!manifests.empty() && manifests.size() == installed)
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
void add_module_files(const Manifest& package, const fs::path& root, std::map<std::string, std::string>& files) {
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

std::map<std::string, std::string> profile_files(const Manifest& package, const fs::path& root,
                                                 const std::vector<Manifest>& dependencies) {
  std::map<std::string, std::string> files;
  for (const Shell shell : {Shell::kSh, Shell::kCsh})
    files[profile_path(shell)] = init_script(shell, package, root, dependencies);
  for (auto& [name, text] : fill_toolfiles(package, root)) files["etc/scram.d/" + name] = std::move(text);
  add_module_files(package, root, files);
  std::erase_if(files, [&](const auto& file) { return package.variants.at(0).find(file.first) != nullptr; });
  return files;
}

}  // namespace bld::env
