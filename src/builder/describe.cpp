#include <fmt/format.h>
#include "base/secrets.hpp"
#include "builder/lineage.hpp"

namespace bld::builder {

Dependency as_dependency(const Plan& plan, const Package& package) {
  if (package.system) return {package.name, package.version, package.hash, "", package.system->prefix};
  return {package.name, package.full_version, package.hash, plan.directory(package), ""};
}

Manifest describe_package(const Plan& plan, const Package& package, const Recipe& recipe, const BuildPaths& paths) {
  const auto without_paths = [&](const std::string& text) {
    return replace_all(replace_all(text, paths.tree.string(), "${BLD_PREFIX}"), paths.root.string(), "${BLD_ROOT}");
  };
  Manifest manifest{.name = package.name,
                    .group = package.group,
                    .version = package.version,
                    .full_version = package.full_version,
                    .revision = package.revision,
                    .hash = package.hash,
                    .arch = plan.arch,
                    .inputs = without_secrets(package.inputs),
                    .gpu_archs = package.gpu_archs,
                    .auto_dependencies = recipe.auto_dependencies,
                    .mixes_levels = recipe.mixes_levels,
                    .dispatches = recipe.dispatches,
                    .host_libraries = package.host_libraries};
  for (const Package* below : plan.run_closure(package)) manifest.dependencies.push_back(as_dependency(plan, *below));
  for (const EnvStep& step : recipe.env) manifest.env.push_back({step.verb, step.variable, without_paths(step.value)});
  for (const auto& command : recipe.bench) manifest.bench.push_back(without_paths(command));
  for (const auto& command : recipe.results) manifest.results.push_back(without_paths(command));
  manifest.tolerance = recipe.tolerance;
  manifest.post = without_secrets(without_paths(recipe.post));
  About& about = manifest.about = recipe.about;
  for (std::string* text : {&about.summary, &about.url, &about.description})
    *text = without_secrets(without_paths(*text));
  for (Option& option : about.options) option.value = without_secrets(without_paths(option.value));
  const Strings published = concat(manifest.bench, manifest.results, mapped(manifest.env, &EnvStep::value));
  if (const auto found = std::ranges::find_if(published, holds_secret); found != published.end()) {
    throw Error::usage("every user of {} could read the secret in '{}'", package.name, *found)
        .hint("keep it out of ## INITENV, ## BENCH and ## RESULTS, and let each user set it");
  }
  return manifest;
}

event::VariantReady ready_event(const std::string& package, const Artifact& artifact) {
  event::VariantReady ready{package, artifact.level, artifact.audit, artifact.check, artifact.size()};
  for (const auto& phase : artifact.seconds) ready.seconds += phase.second;
  return ready;
}

std::string example_command(const Manifest& manifest) {
  // Only a command that needs no shell can follow `bld run PKG --`.
  for (const auto& command : manifest.bench) {
    if (command.find_first_of("$`|&;<>()") != std::string::npos) continue;
    return command.find('=') < command.find(' ') ? "env " + command : command;
  }
  return "";
}

}  // namespace bld::builder
