#include "app/results.hpp"

#include <fmt/format.h>

#include "app/result_runs.hpp"
#include "isa/instruction_set.hpp"
#include "isa/level.hpp"
#include "store/install.hpp"

namespace bld::app {
namespace {

using Group = std::vector<const Manifest*>;

// The packages that have the level. Bound ones stay with the bound ones that they use.
std::vector<Group> suspects_at(const std::vector<Manifest>& packages, const std::string& level) {
  std::vector<Group> groups;
  for (const Manifest& package : packages) {
    if (&package.artifact_for(level) == package.variants.data()) continue;
    const auto is_tied = [&](const Manifest* other) {
      return package.artifact_for(level).is_bound() && other->artifact_for(level).is_bound() &&
             std::ranges::find(package.dependencies, other->name, &Dependency::name) != package.dependencies.end();
    };
    Group own;
    for (Group& group : groups) {
      if (std::ranges::any_of(group, is_tied)) append(own, std::exchange(group, {}));
    }
    own.push_back(&package);
    std::erase(groups, Group());
    groups.push_back(std::move(own));
  }
  return groups;
}

size_t fused_instructions(const store::Store& store, const Manifest& package, const Artifact& artifact) {
  size_t count = 0;
  for (const FileEntry& file : artifact.files) {
    if (file.type == FileEntry::Type::kProgram || file.type == FileEntry::Type::kLibrary)
      count += isa::count_fused_instructions(store::installed_file(store, package, artifact, file),
                                             parse_level(artifact.level));
  }
  return count;
}

std::string advice_on_fusing(const store::Store& store, const Manifest& package, const std::string& level) {
  const Artifact& artifact = package.artifact_for(level);
  const size_t count = fused_instructions(store, package, artifact);
  if (count <= fused_instructions(store, package, package.variants[0])) return "";
  const std::string found =
      fmt::format("the likely cause is fused multiply-add (FMA): {} has {} such instruction{} at {}", package.name,
                  count, count == 1 ? "" : "s", level);
  if (contains(words(artifact.flags), "-ffp-contract=off"))
    return found + ", although it has -ffp-contract=off. Its sources ask for them, or its build ignores $CFLAGS";
  return fmt::format("{}. To end that, put into build.yaml:\n  packages: {{{}: {{flags: \"{}\"}}}}", found,
                     package.name, trim(package.input("flags") + " -ffp-contract=off"));
}

void name_causes(Project& project, const ResultRunner& runner, const std::string& baseline, LevelResult& level) {
  const std::vector<Group> groups = suspects_at(runner.packages(), level.level);
  if (!project.settings().sandbox) {
    level.notes.emplace_back("only the sandbox can hold packages at their baseline, to find the cause");
    return;
  }
  const auto differs = [&](const results::Suspects& raised) {
    std::set<std::string> held_back;
    for (size_t i = 0; i < groups.size(); ++i) {
      for (const Manifest* package : raised.contains(i) ? Group() : groups[i]) held_back.insert(package->name);
    }
    ++level.runs;
    const ResultRunner::Run run = runner.run(level.level, held_back);
    return !run.output || results::compare(baseline, *run.output, {}).differences > 0;
  };
  if (differs({})) {
    level.notes.emplace_back(
        "it also differs with every package at its baseline, so the cause is the system's libraries, the emulator or "
        "chance");
    return;
  }
  for (const size_t index : results::find_causes(groups.size(), differs)) {
    Strings names;
    for (const Manifest* package : groups[index]) {
      names.push_back(package->name);
      if (std::string advice = advice_on_fusing(project.store(), *package, level.level); !advice.empty())
        level.notes.push_back(std::move(advice));
    }
    if (names.size() > 1)
      level.notes.push_back(fmt::format("the levels of {} must not mix, so they were tried as one", join(names, ", ")));
    append(level.causes, names);
  }
}

}  // namespace

std::vector<LevelResult> compare_levels(Project& project, const Manifest& manifest) {
  if (manifest.results.empty()) {
    throw Error::usage(manifest.name + " has no result to compare")
        .hint("add '## RESULTS COMMAND' to its spec, and build it");
  }
  const ResultRunner runner(project, manifest);
  std::vector<LevelResult> levels;
  std::optional<std::string> baseline;
  for (const auto& name : runner.levels()) {
    const bool is_baseline = levels.empty();
    LevelResult& level = levels.emplace_back(LevelResult{name, "not run"});
    if (!is_baseline && !baseline) {
      level.notes.emplace_back("the baseline has no result to compare with");
      continue;
    }
    if (is_baseline) baseline = runner.run(name).output;
    const ResultRunner::Run run = runner.run(name);
    level.runs = is_baseline ? 2 : 1;
    level.emulated = run.emulated;
    if (!run.output) {
      level.result = run.failed ? "failed" : "not run";
      level.notes.push_back(run.problem);
      if (is_baseline) baseline.reset();
      continue;
    }
    level.comparison = results::compare(baseline.value_or(""), *run.output, manifest.tolerance);
    const results::Comparison& found = level.comparison;
    if (is_baseline) {
      level.result = found.beyond > 0 ? "not repeatable" : "baseline";
      if (found.beyond > 0) baseline.reset();
    } else if (found.differences == 0) {
      level.result = "same";
    } else {
      level.result = manifest.tolerance.given && found.beyond > 0 ? "beyond tolerance" : "differs";
      if (levels[0].comparison.differences == 0) name_causes(project, runner, baseline.value_or(""), level);
    }
  }
  return levels;
}

}  // namespace bld::app
