#include "env/script.hpp"

#include <fmt/core.h>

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

std::string script(Shell shell, const Selection& selection) {
  const std::string level = selection.level.empty() ? "" : std::string(parse_level(selection.level).name);
  const bool pinned =
      !level.empty() && (!selection.for_build || selection.level_runs_here.value_or(isa::can_run(level)));
  const Audience audience{selection.for_build ? Audience::Use::kBuild : Audience::Use::kSession, shell, selection.root,
                          level, pinned ? level : ""};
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
