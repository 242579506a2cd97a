#include "env/script.hpp"

#include <set>

#include <fmt/format.h>

#include "env/long_paths.hpp"
#include "env/package_steps.hpp"
#include "env/writers.hpp"
#include "isa/cpu.hpp"
#include "isa/level.hpp"

namespace bld::env {

Shell parse_shell(std::string_view name) {
  const std::string program = to_lower(fs::path(name).filename().string());
  if (contains(Strings{"sh", "bash", "dash", "ksh", "zsh"}, program)) return Shell::kSh;
  if (program == "csh" || program == "tcsh") return Shell::kCsh;
  if (program == "fish") return Shell::kFish;
  throw Error::usage(fmt::format("unknown shell '{}'", name)).hint("the shells are sh, csh and fish");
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
  Steps steps;
  for (const Dependency& package : selection.system) append(steps, system_steps(package, audience));
  for (const Manifest* package : selection.packages) append(steps, package_steps(*package, audience));
  Macros all = base;
  for (const Step& step : steps) {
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
  for (const Dependency& package : selection.system) append(steps, system_steps(package, audience));
  for (const Manifest* package : selection.packages) append(steps, package_steps(*package, audience));
  fit_search_paths(steps, selection.root, selection.plain_root);

  if (shell == Shell::kSh) return write_sh(steps, selection.for_build);
  return shell == Shell::kCsh ? write_csh(steps) : write_fish(steps);
}

}  // namespace bld::env
