// Which installed package a word of the command line means.

#include <fmt/format.h>

#include "app/project.hpp"
#include "base/secrets.hpp"
#include "plan/identity.hpp"

namespace bld::app {
namespace {

Error not_installed(const std::string& message, const std::vector<Manifest>& others, const std::string& hint) {
  Error error = Error::failure(message);
  for (const Manifest& other : others) {
    error =
        error.note(fmt::format("installed: {}/{} (version {}, {})", other.name, other.hash, other.version, other.arch));
  }
  return error.hint(hint + (others.empty() ? "" : ", or name an installed one as PKG/HASH"));
}

bool names_a_hash(const std::string& target) { return has_text(target, "/"); }

// Whether the build is of the planned specs and settings, however the host's tools and libraries have changed since.
bool differs_only_by_host(const store::Store& store, const Plan& plan, const Manifest& build,
                          std::set<std::string>& seen) {
  const Package& package = plan.at(build.name);
  return std::ranges::all_of(
      plan::compare_inputs(build.inputs, without_secrets(package.inputs)), [&](const plan::Change& change) {
        const std::string name = change.dependency();
        if (change.label == kSucceeds) return true;
        if (change.kind != "changed" || change.label == "host distribution") return false;
        // The first line is the compiler's name, and the rest its version.
        if (change.label.starts_with("compiler "))
          return std::ranges::count(change.lines, 1, &plan::ChangedLine::number) == 0;
        if (name.empty())
          return change.label.starts_with("host ") ||
                 contains(words("gccver compilerRealVersion compilerv"), words(change.label).back());
        if (plan.at(name).system || !seen.insert(name).second) return true;
        for (const Manifest& other : store.list(name)) {
          if (other.hash == build.input(change.label)) return differs_only_by_host(store, plan, other, seen);
        }
        // `gc` has taken it, and nothing tells what it was.
        return change.label.starts_with("build ");
      });
}

}  // namespace

Manifest Project::installed_by_hash(const std::string& target) const {
  const size_t slash = target.find('/');
  if (slash == 0) throw Error::usage(fmt::format("'{}' names no package", target)).hint("write PKG or PKG/HASH");
  const std::vector<Manifest> all = store_.list(target.substr(0, slash));
  std::vector<Manifest> matching = all;
  std::erase_if(matching,
                [&](const Manifest& manifest) { return !manifest.hash.starts_with(target.substr(slash + 1)); });
  if (matching.size() == 1) return matching.front();
  if (matching.empty()) throw not_installed(fmt::format("{} is not installed", target), all, "see 'bld list'");
  throw not_installed(fmt::format("{} matches several packages", target), matching, "give more of the hash");
}

Manifest Project::installed_as_planned(const Plan& plan, const std::string& target) const {
  const Package& package = plan.at(split(target, '@').front());
  if (package.system) {
    throw Error::failure(
        fmt::format("{} is a system package: the host has it in {}", package.name, package.system->prefix.string()));
  }
  if (auto manifest = find(plan, package)) return std::move(*manifest);
  const std::vector<Manifest> others = store_.list(package.name);
  throw not_installed(
      fmt::format("{} {} is not installed with the planned hash {}", package.name, package.version, package.hash),
      others,
      fmt::format("run '{} build {}'{}", command(), target,
                  others.empty() ? "" : " ('explain' shows what has changed)"));
}

std::vector<Manifest> Project::installed(const Strings& targets) {
  Strings planned = targets;
  std::erase_if(planned, names_a_hash);
  const auto find_all = [&](const std::optional<Plan>& common) {
    std::vector<Manifest> found;
    for (const auto& target : targets) {
      found.push_back(names_a_hash(target) ? installed_by_hash(target)
                                           : installed_as_planned(common ? *common : planner().plan({target}), target));
    }
    return found;
  };
  try {
    if (planned.size() > 1) return find_all(planner().plan(planned));
  } catch (const Error&) {
    // Without a version among them, each alone would be planned the same.
    if (!has_text(join(planned, " "), "@")) throw;
  }
  return find_all(std::nullopt);
}

// The one that users get comes first.
std::vector<Manifest> Project::builds_for(const std::string& target) const {
  const Strings parts = split(target, '@');
  std::vector<store::Build> builds = store::builds_of(store_, parts[0]);
  std::stable_partition(builds.begin(), builds.end(),
                        [&](const store::Build& build) { return build.presets == settings_.presets; });
  std::vector<Manifest> found;
  for (const store::Build& build : builds) {
    std::optional<Manifest> next = store_.find(build.directory);
    if (next && (parts.size() == 1 || next->version == parts[1]) &&
        (settings_.arch.empty() || next->arch == settings_.arch))
      found.push_back(std::move(*next));
  }
  return found;
}

std::optional<Manifest> Project::current_build(const std::string& target) const {
  const std::vector<Manifest> builds = builds_for(target);
  if (std::ranges::any_of(builds, [&](const Manifest& build) { return build.arch != builds[0].arch; })) {
    throw not_installed(fmt::format("this machine cannot plan {}, and several builds are installed", target), builds,
                        "pass --arch");
  }
  return builds.empty() ? std::nullopt : std::optional(builds.front());
}

std::optional<Manifest> Project::built_before_update(const Strings& targets, const std::string& target) {
  Strings planned = targets;
  std::erase_if(planned, names_a_hash);
  const Plan plan = planner().plan(planned);
  for (Manifest& build : builds_for(target)) {
    std::set<std::string> seen;
    if (!differs_only_by_host(store_, plan, build, seen)) continue;
    if (build.hash != plan.at(build.name).hash)
      fmt::print(stderr, "note: {} was built before the host's tools changed; '{} build {}' renews it\n", build.name,
                 command(), target);
    return std::move(build);
  }
  return std::nullopt;
}

std::vector<Manifest> Project::usable(const Strings& targets) {
  try {
    return installed(targets);
  } catch (const Error& error) {
    if (!planner_) throw;
    platform::Platform& platform = planner_->platform();
    const auto lacks_prefix = [&](const Dependency& needed) {
      return !needed.system_prefix.empty() && !fs::exists(platform.sysroot().on_disk(needed.system_prefix));
    };
    const std::string_view problem = error.what();
    const bool cannot_plan = platform.lacks_a_package() || problem.starts_with("unknown package") ||
                             has_text(problem, "sandbox") || platform.host().compiler.version.empty();
    std::vector<Manifest> found;
    bool lacks_something = cannot_plan;
    for (const auto& target : targets) {
      for (const Manifest& build : store_.list(split(target, '@').front()))
        lacks_something |= std::ranges::any_of(build.dependencies, lacks_prefix);
    }
    for (size_t i = 0; (lacks_something || error.kind() == Error::Kind::kFailure) && i < targets.size(); ++i) {
      auto build = names_a_hash(targets[i]) ? installed_by_hash(targets[i])
                   : lacks_something        ? current_build(targets[i])
                                            : built_before_update(targets, targets[i]);
      if (build) found.push_back(std::move(*build));
    }
    if (found.size() < targets.size()) throw;
    return found;
  }
}

}  // namespace bld::app
