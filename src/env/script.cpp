#include "env/script.hpp"

#include <fmt/format.h>

#include <set>

#include "base/error.hpp"
#include "env/package_steps.hpp"
#include "env/steps.hpp"
#include "env/writers.hpp"
#include "isa/cpu.hpp"
#include "isa/level.hpp"

namespace bld::env {
namespace {

// With room for what the variable held before.
constexpr size_t kLongestSearchPath = size_t{124} << 10U;

// Each with its length. Folders that may not exist count only with `possible`.
std::map<std::string, size_t> overlong_paths(const Steps& steps, bool possible) {
  std::map<std::string, size_t> lengths;
  std::set<std::pair<std::string, std::string>> seen;
  for (const Step& step : steps) {
    if (!(possible ? step.prepends() : step.kind == Step::Kind::kPrepend && !step.if_answer)) continue;
    const std::string folder = step.value.text();
    if (seen.emplace(step.name, folder).second) lengths[step.name] += folder.size() + 1;
  }
  std::erase_if(lengths, [](const auto& entry) { return entry.second <= kLongestSearchPath; });
  return lengths;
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
  throw Error::failure(fmt::format("{} would have {} characters, and the kernel allows 128 KiB", name, length))
      .hint("use a shorter root, or fewer dependencies");
}

}  // namespace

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
