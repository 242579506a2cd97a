
#include "config/file.hpp"

namespace bld::config {
namespace {

std::string checked_sbatch_option(const std::string& text) {
  if (!text.starts_with("--")) {
    throw Error::usage("'{}' is not a long option of sbatch", text)
        .hint("write a list with one option in each item, such as [--time=4:00:00, --account=hep]");
  }
  // bld would lose track of the job, or its own value would win without a word.
  static const Strings kOwn = words(
      "--array --chdir --clusters --constraint --cpus-per-task --dependency --error --export --job-name --nodes "
      "--ntasks --output --requeue --test-only --wait --wrap");
  // sbatch takes any start of an option's name for it.
  const std::string name = words(text, "= \t").front();
  if (std::ranges::any_of(kOwn, [&](const std::string& own) { return own.starts_with(name); })) {
    throw Error::usage("{} cannot be passed to bld's jobs", name).hint("'slurm' has the keys 'cpus' and 'constraints'");
  }
  return text;
}

}  // namespace

SlurmSettings read_slurm_settings(const YamlValue& node) {
  SlurmSettings slurm;
  const auto read_options = [&](const YamlValue& value) {
    for (const YamlValue& item : value.list()) slurm.options.push_back(item.checked(checked_sbatch_option));
  };
  const auto read_constraints = [&](const YamlValue& value) {
    for (const auto& [level, text] : value.fields()) slurm.constraints[level.checked(checked_level)] = text.text();
  };
  node.read_keys({{"partition", [&](auto& value) { slurm.partition = value.text(); }},
                  {"cpus", [&](auto& value) { slurm.cpus = value.integer(1, 4096); }},
                  {"options", read_options},
                  {"constraints", read_constraints}});
  return slurm;
}

}  // namespace bld::config
