#include "builder/lineage.hpp"
#include <fmt/format.h>
#include "base/path_forms.hpp"
#include "base/stamps.hpp"
#include "os/process.hpp"
#include "os/replace.hpp"
#include "relocate/relocate.hpp"

namespace bld::builder {
namespace {

Stamps labels_of(const Macros& hashes, const EarlierNames& earlier_names = {}) {
  Stamps labels;
  for (const auto& [name, hash] : hashes) labels[hash] = "\1" + name + "\1";
  for (const auto& entry : earlier_names) labels[hash_in(entry.first)] = "\1" + store::package_of(entry.first) + "\1";
  return labels;
}

// Only bash knows which lines are comments. It prints a script without running it, from version 5 on.
std::string without_comments(const std::string& script) {
  const os::TempDir scratch;
  // Outside a function it would keep an empty line for each comment.
  os::write_file(scratch / "script", "f() {\n:\n" + script + "\n}", 0600);
  const os::Result printed = os::run({{"/bin/bash", "--pretty-print", scratch / "script"}, os::Environment()});
  return printed.ok() && printed.err.empty() ? printed.out : script;
}

// The inputs of the hash, with what the spec's text has come to in place of that text.
std::string recipe_digest(const Workspace& workspace, const Recipe& recipe, const Stamps& labels) {
  const Job& job = workspace.job;
  const Package& package = job.package();
  HashInputs inputs = package.inputs;
  std::erase_if(inputs, [](const HashInput& input) {
    const Strings starts{"file ",  "directives in ", "macro ",     "shell output ",
                         "Source", "Patch",          "digest of ", kSucceeds};
    return std::ranges::any_of(starts, [&](const auto& start) { return input.label.starts_with(start); });
  });
  for (const Sources::File& file : job.sources.files) {
    inputs.push_back(
        {fmt::format("{} {} {}", file.source.number, file.source.file_name, file.substitute), file.source.content});
  }
  for (const UsedSource& source : job.sources.used) inputs.push_back({"download", source.sha256});
  for (const EnvStep& step : recipe.env) inputs.push_back({step.verb + " " + step.variable, step.value});
  const Strings scripts{recipe.prep, recipe.build, recipe.install, recipe.clean_up, recipe.post, recipe.check};
  const Tolerance& tolerance = recipe.tolerance;
  append(inputs, {{"directory", job.plan.directory(package)},
                  {"level", workspace.variant.level},
                  {"flags", workspace.variant.flags},
                  {"drop", join(recipe.drop_flags, " ")},
                  {"folder", recipe.source_folder},
                  {"scripts", join(scripts, "\nbld_section\n")},
                  {"rules", fmt::format("{} {} {} {}", static_cast<int>(recipe.debug_info), package.sees_specs,
                                        recipe.mixes_levels, recipe.auto_dependencies)},
                  {"results", join(recipe.results, "\n")},
                  {"tolerance", fmt::format("{} {} {}", tolerance.given, tolerance.relative, tolerance.absolute)},
                  {"dispatches", join(recipe.dispatches, " ")},
                  {"expect", join(recipe.expect, " ")},
                  {"host libraries", join(package.host_libraries, " ")}});

  os::Replacements places{{workspace.paths.root, "\1root\1"}};
  if (!workspace.paths.specs.empty()) places.push_back({workspace.paths.specs, "\1specs\1"});
  for (const auto& place : recipe.sed_places) places.push_back({"bld_sed " + shell_quote(place) + " ", "bld_sed "});
  for (HashInput& input : inputs) {
    input.value = masked(os::replaced(input.value, places), labels);
    if (input.label == "scripts") input.value = without_comments(input.value);
  }
  return hash_inputs(inputs);
}

// What a build at that level is given of a dependency: its environment and toolfiles, and its files.
std::string digest_of_view(const Manifest& package, const std::string& level, const Stamps& labels) {
  HashInputs inputs{{"directory", package.directory()},
                    {"revision", package.revision},
                    {"rules", fmt::format("{} {}", package.auto_dependencies, package.mixes_levels)}};
  for (const Dependency& below : package.dependencies)
    inputs.push_back({below.name, below.directory + below.system_prefix});
  for (const EnvStep& step : package.env) inputs.push_back({step.verb + " " + step.variable, step.value});
  for (const auto& [name, text] : package.toolfiles) inputs.push_back({name, text});
  for (const Artifact* artifact : {package.variants.data(), &package.artifact_for(level)})
    inputs.push_back({artifact->level, join({artifact->files_state(), artifact->audit.grade, artifact->flags}, " ")});
  for (HashInput& input : inputs) input.value = masked(input.value, labels);
  return hash_inputs(inputs);
}

// The longest name of the root is first, and the last is the start of all the others.
std::string masked_file_digest(const fs::path& path, const FileEntry& file, const Stamps& labels,
                               const Strings& root_names) {
  const os::MappedFile content(path);
  const std::string_view bytes = content.bytes();
  if (!file.holds_root && !is_stamped(bytes, labels)) return file.sha256;
  Sha256 digest;
  const auto add = [&](std::string_view part, const std::string& label) {
    for (size_t at = 0; (at = find_bytes(part, root_names.back())) != std::string_view::npos;) {
      digest.update(part.substr(0, at));
      digest.update("\1root\1");
      part.remove_prefix(at);
      part.remove_prefix(
          std::ranges::find_if(root_names, [&](const auto& name) { return part.starts_with(name); })->size());
    }
    digest.update(part);
    digest.update(label);
  };
  size_t done = 0;
  visit_stamps(bytes, labels, [&](size_t at, const auto& stamp) {
    add(bytes.substr(done, at - done), stamp.second);
    done = at + kHashLength;
  });
  add(bytes.substr(done), "");
  return digest.finish();
}

// It is the same for two trees that differ only in the hashes and in the names of the root. A hash that hides, in
// pieces or compressed, makes two trees differ, which costs a build and never gives a wrong one.
std::string masked_digest(const fs::path& folder, const std::vector<FileEntry>& files, const Stamps& labels,
                          const Strings& root_names) {
  HashInputs entries;
  for (const FileEntry& file : files) {
    const std::string content =
        file.is_file() ? masked_file_digest(folder / file.path, file, labels, root_names) : masked(file.target, labels);
    entries.push_back({masked(file.path, labels), fmt::format("{} {} {} {}", static_cast<int>(file.type), file.mode,
                                                              file.earlier_lines, content)});
  }
  std::ranges::sort(entries, {}, &HashInput::label);
  return hash_inputs(entries);
}

}  // namespace

Expectation expect(const Workspace& workspace, const Recipe& recipe) {
  const Job& job = workspace.job;
  const Package& package = job.package();
  Expectation expected{describe_package(job.plan, package, recipe, workspace.paths)};
  Lineage& lineage = expected.lineage;
  lineage.hashes[package.name] = package.hash;
  for (const Manifest* dependency : workspace.visible.packages) lineage.hashes[dependency->name] = dependency->hash;
  const Stamps labels = labels_of(lineage.hashes);
  const std::vector<const Package*> linked = job.plan.run_closure(package);
  for (const Manifest* dependency : workspace.visible.packages) {
    lineage.against[dependency->name] = digest_of_view(*dependency, workspace.variant.level, labels);
    expected.earlier_names.merge(dependency->earlier_names());
    const Package& planned = job.plan.at(dependency->name);
    if (contains(linked, &planned) || planned.adopted) continue;
    const Artifact& used = dependency->artifact_for(workspace.variant.level);
    const Reads of_sources = source_reads(planned, used);
    for (const Reads* reads : {&used.reads, &used.inherited_reads, &of_sources}) {
      for (const auto& [key, state] : *reads) {
        if (!key.starts_with("files ")) add_read(expected.inherited_reads, key, state);
      }
    }
  }
  for (const Dependency& system : workspace.visible.system) lineage.against[system.name] = system.hash;
  if (recipe.network || !job.settings.sandbox) {
    lineage.obstacle = recipe.network ? "its build may use the network" : "it is built without the sandbox";
  } else {
    lineage.recipe = recipe_digest(workspace, recipe, labels);
  }
  return expected;
}

std::vector<Expectation> expect(const Job& job, Machine& machine) {
  const Dependencies visible = machine.installed(job.plan, job.plan.build_closure(job.package()));
  const os::TempDir scratch(machine.store.work_folder(job.package().name));
  std::vector<Expectation> all;
  for (const Variant& variant : job.package().variants) {
    const Workspace workspace = make_workspace(job, machine, variant, visible, false, scratch.path());
    all.push_back(expect(workspace, expand(workspace).for_one_job));
  }
  return all;
}

void complete_lineage(store::StagedArtifact& staged, const fs::path& root) {
  const Artifact& artifact = staged.artifact;
  Lineage& lineage = staged.artifact.lineage;
  const Stamps labels = labels_of(lineage.hashes, artifact.earlier_names);
  const std::string alias = root / artifact.padding;
  const Strings root_names{alias, relocate::moved_alias(root, static_cast<int>(alias.size())), root};
  HashInputs content{{"tree", masked_digest(staged.tree(), artifact.files, labels, root_names)},
                     {"tree", masked_digest(staged.root_files(), artifact.root_files, labels, root_names)}};
  // Its files name these, so whoever uses it may use them.
  for (const auto& directory : artifact.kept) {
    const auto found = lineage.against.find(store::package_of(directory));
    content.push_back({"kept", found != lineage.against.end() ? found->second : directory});
  }
  lineage.content = hash_inputs(content);
  for (const auto* files : {&artifact.files, &artifact.root_files}) {
    const auto named = std::ranges::find_if(*files, [&](const auto& file) { return is_stamped(file.path, labels); });
    // Others would look for it under the new name.
    if (named != files->end()) lineage.obstacle = fmt::format("the name of {} holds a hash", named->path);
  }
}

}  // namespace bld::builder
