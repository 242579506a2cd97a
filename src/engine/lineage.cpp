#include "engine/lineage.hpp"

#include <fmt/format.h>

#include "engine/witness.hpp"
#include "isa/level.hpp"
#include "os/process.hpp"
#include "os/replace.hpp"
#include "store/padding.hpp"

namespace bld::engine {
namespace {

std::string making_scripts(const Recipe& recipe) {
  return join({recipe.prep, recipe.build, recipe.install, recipe.clean_up, recipe.post}, "\nbld_section\n");
}

// Only bash knows which lines are comments. It prints a script without running it, from version 5 on.
std::string without_comments(const std::string& script) {
  if (has_text(script, "LINENO") || has_text(script, "BASH_SOURCE")) return script;
  const os::TempDir scratch;
  // Outside a function it would keep an empty line for each comment.
  os::write_file(scratch / "script", "f() {\n:\n" + script + "\n}", 0600);
  const os::Result printed = os::run({{"/bin/bash", "--pretty-print", scratch / "script"}, os::Environment()});
  return printed.ok() && printed.err.empty() ? printed.out : script;
}

std::string masked(const std::string& text, const Recipe& recipe, const Workspace& workspace, const Stamps& labels) {
  os::Replacements paths{{workspace.paths().root, "\1root\1"}};
  if (!workspace.paths().specs.empty()) paths.push_back({workspace.paths().specs, "\1specs\1"});
  for (const auto& place : recipe.sed_places) paths.push_back({"bld_sed " + shell_quote(place) + " ", "bld_sed "});
  return restamped(os::replaced(text, paths), labels);
}

// The inputs of the hash, with what the spec's text has come to in place of that text.
HashInputs setting_inputs(const Job& job, const Variant& variant, const Recipe& recipe, const Stamps& labels) {
  const Package& package = job.package();
  HashInputs inputs = package.inputs;
  std::erase_if(inputs, [](const HashInput& input) {
    const Strings starts{"file ", "directives in ", "macro ", "shell output ", "Source", "Patch", "digest of "};
    return std::ranges::any_of(starts, [&](const auto& start) { return input.label.starts_with(start); });
  });
  for (HashInput& input : inputs) input.value = restamped(input.value, labels);
  append(inputs, {{"directory", restamped(job.plan.directory(package).native(), labels)},
                  {"level", variant.level},
                  {"baseline", package.variants[0].level},
                  {"flags", variant.flags},
                  {"drop", join(recipe.drop_flags, " ")},
                  {"folder", recipe.source_folder},
                  {"sees specs", package.sees_specs ? "yes" : "no"}});
  for (const Sources::File& file : job.sources.files) {
    inputs.push_back(
        {fmt::format("{} {} {}", file.source.number, file.source.file_name, file.substitute), file.source.content});
  }
  for (const UsedSource& source : job.sources.used) inputs.push_back({"download", source.sha256});
  return inputs;
}

std::string digest_of_view(const Manifest& package, const std::string& level, bool sees_all, const Stamps& labels) {
  HashInputs inputs{{"directory", package.directory()},
                    {"revision", package.revision},
                    {"rules", fmt::format("{} {}", package.auto_dependencies, package.mixes_levels)}};
  for (const Dependency& below : package.dependencies)
    inputs.push_back({below.name, below.directory + below.system_prefix});
  for (const EnvStep& step : package.env) inputs.push_back({step.verb + " " + step.variable, step.value});
  for (const auto& [name, text] : package.toolfiles) inputs.push_back({name, text});
  for (const Artifact& artifact : package.variants) {
    if (!sees_all && &artifact != package.variants.data() && find_level(artifact.level) > find_level(level)) continue;
    // Its key holds the hash, so nothing is restamped over a variant whose files have no digest.
    const std::string& content = artifact.lineage.content.empty() ? artifact.key : artifact.lineage.content;
    inputs.push_back(
        {artifact.level, join({content, artifact.mixing.rule, artifact.audit.grade, artifact.flags}, " ")});
  }
  for (HashInput& input : inputs) input.value = restamped(input.value, labels);
  return hash_inputs(inputs);
}

std::string digesting_program(const std::string& scripts) {
  static const Strings programs = words(
      "md5sum sha1sum sha224sum sha256sum sha384sum sha512sum shasum b2sum cksum xxhsum crc32 dgst hashlib Digest");
  for (const auto& word : words(scripts, " \t\n|;&()`'\"/.:,<>")) {
    if (contains(programs, word)) return word;
  }
  return "";
}

}  // namespace

bool sees_all_levels(const Package& package, const Recipe& recipe, const BuildPaths& paths) {
  const std::string scripts =
      replace_all(making_scripts(recipe) + recipe.check + join(recipe.results, "\n"), paths.tree.native(), "");
  const auto is_named = [&](const Level& level) { return has_text(scripts, "_" + variable_stem(level.name) + "_"); };
  return package.sees_specs || has_text(scripts, "/variants") || has_text(scripts, "BLD_LEVEL") ||
         std::ranges::any_of(kLevels, is_named);
}

Stamps labels_of(const Lineage& lineage) {
  Stamps labels;
  for (const auto& [name, hash] : lineage.hashes) labels[hash] = "\1" + name + "\1";
  return labels;
}

std::string making_digest(const Job& job, const Variant& variant, const Recipe& recipe, const Workspace& workspace,
                          const Stamps& labels) {
  HashInputs inputs = setting_inputs(job, variant, recipe, labels);
  inputs.push_back({"scripts", masked(making_scripts(recipe), recipe, workspace, labels)});
  inputs.push_back({"rules", fmt::format("{} {} {} {}", static_cast<int>(recipe.debug_info), recipe.network,
                                         recipe.mixes_levels, recipe.auto_dependencies)});
  for (const EnvStep& step : recipe.env)
    inputs.push_back({step.verb + " " + step.variable, masked(step.value, recipe, workspace, labels)});
  return hash_inputs(inputs);
}

std::string prep_digest(const Job& job, const Variant& variant, const Recipe& recipe, const Workspace& workspace,
                        const Lineage& lineage) {
  const Stamps labels = labels_of(lineage);
  HashInputs inputs = setting_inputs(job, variant, recipe, labels);
  inputs.push_back({"script", masked(recipe.prep, recipe, workspace, labels)});
  return Lineage{hash_inputs(inputs), lineage.against}.key();
}

Lineage plan_lineage(const Job& job, const Variant& variant, const Recipe& recipe, const Workspace& workspace,
                     const Dependencies& visible) {
  const Package& package = job.package();
  Lineage lineage{.hashes = {{package.name, package.hash}}};
  for (const Manifest* dependency : visible.packages) lineage.hashes[dependency->name] = dependency->hash;
  const Stamps labels = labels_of(lineage);
  const bool sees_all = sees_all_levels(package, recipe, workspace.paths());
  for (const Manifest* dependency : visible.packages)
    lineage.against[dependency->name] = digest_of_view(*dependency, variant.level, sees_all, labels);
  for (const Dependency& system : visible.system) lineage.against[system.name] = system.hash;
  if (recipe.network || !job.settings.sandbox) {
    lineage.obstacle = recipe.network ? "its build may use the network" : "it is built without the sandbox";
    return lineage;
  }
  if (const std::string program = digesting_program(making_scripts(recipe)); !program.empty())
    lineage.obstacle = fmt::format("its scripts use {}, perhaps on a path", program);

  Recipe bare = recipe;
  bare.prep = without_comments(making_scripts(recipe) + "\nbld_section\n" + recipe.check);
  bare.build = bare.install = bare.clean_up = bare.post = "";
  const Tolerance& tolerance = recipe.tolerance;
  lineage.recipe =
      hash_inputs({{"making", making_digest(job, variant, bare, workspace, labels)},
                   {"results", masked(join(recipe.results, "\n"), recipe, workspace, labels)},
                   {"tolerance", fmt::format("{} {} {}", tolerance.given, tolerance.relative, tolerance.absolute)},
                   {"dispatches", join(recipe.dispatches, " ")},
                   {"expect", restamped(join(recipe.expect, " "), labels)},
                   {"host libraries", join(package.host_libraries, " ")}});
  return lineage;
}

audit::Given given_to(const Job& job, const Recipe& recipe, const Workspace& workspace) {
  audit::Given given{{workspace.unpacked_folder()}, making_scripts(recipe)};
  for (const Sources::File& file : job.sources.files) {
    const auto is_of_file = [&](const Unpacking& unpacking) { return unpacking.source == file.source.number; };
    const bool is_patch = &file >= job.sources.files.data() + job.package().sources.size();
    if (!file.path.empty() && (is_patch || std::ranges::none_of(recipe.unpackings, is_of_file)))
      given.paths.push_back(file.path);
  }
  return given;
}

void complete_lineage(store::StagedArtifact& staged, const Job& job, const audit::Given& given) {
  const Artifact& artifact = staged.artifact;
  Lineage& lineage = staged.artifact.lineage;
  const Stamps labels = labels_of(lineage);
  const std::string root = job.settings.root;
  const std::string alias = job.settings.root / artifact.padding;
  HashInputs content;
  for (const audit::StampedTree& tree : {audit::StampedTree{staged.tree(), artifact.files, labels},
                                         {staged.root_files(), artifact.root_files, labels}}) {
    content.push_back(
        {"tree", audit::masked_digest(tree, {alias, store::moved_alias(root, static_cast<int>(alias.size())), root})});
    if (lineage.obstacle.empty()) lineage.obstacle = audit::hiding_place(tree, job.package().hash, given);
  }
  // Its files name these, so whoever uses it may use them.
  for (const auto& directory : artifact.kept) {
    const auto found = lineage.against.find(store::package_of(directory));
    content.push_back({"kept", found != lineage.against.end() ? found->second : directory});
  }
  lineage.content = hash_inputs(content);
}

void inherit_reads(Artifact& artifact, const Job& job, const Dependencies& visible) {
  const Reads own = artifact.reads;
  for (const Manifest* dependency : visible.packages) {
    const Artifact& used = dependency->artifact_for(artifact.level);
    const Reads of_sources = source_reads(job.plan.at(dependency->name), used);
    for (const auto& [key, state] : used.observed ? used.reads : of_sources) add_read(artifact.reads, key, state);
  }
  artifact.lineage.own_reads.clear();
  for (const auto& read : artifact.reads) artifact.lineage.own_reads += own.contains(read.first) ? '1' : '0';
}

}  // namespace bld::engine
