#include <fmt/format.h>

#include "base/layout.hpp"
#include "engine/old_cpu.hpp"
#include "engine/variant_build.hpp"
#include "isa/cpu.hpp"
#include "results/compare.hpp"
#include "results/output.hpp"
#include "store/artifact.hpp"

namespace bld::engine {

std::optional<std::string> VariantBuild::run_results(const Strings& prefix) {
  const fs::path folder = workspace_.folder() / "files/results";
  os::remove_tree(folder);
  fs::create_directory(folder);
  const Manifest own = manifest_with_own_tree();
  sections_.run_results(own, results::script(recipe_.results, workspace_.seen_files() / "results"), prefix);
  if (fs::is_symlink(folder)) throw Error::failure("## RESULTS has replaced its folder");
  return results::read_output(folder, own, {workspace_.stage().alias(), machine_.store.root()});
}

// The output becomes a file of the tree, so that assemble() can hold it against the baseline's, wherever that was
// built.
Outcome VariantBuild::results() {
  if (recipe_.results.empty() || artifact_.is_withheld()) return {};
  return phases_.run_logged("results", [&] {
    const auto warn = [&](const std::string& text) {
      artifact_.audit.findings.push_back({Finding::Severity::kWarning, "results", "", text});
    };
    std::optional<OldCpu> cpu;
    if (!isa::can_run(variant_.level))
      cpu.emplace(job_.settings, variant_.level, workspace_.box(false), workspace_.folder() / "files/cpu",
                  workspace_.seen_files() / "cpu");
    const Strings prefix = cpu ? cpu->prefix() : Strings();
    const bool can_run = !cpu || cpu->obstacle().empty();
    std::optional<std::string> output = can_run ? run_results(prefix) : std::nullopt;
    if (!output) warn("## RESULTS was not run: " + (can_run ? "it ended with status 77" : cpu->obstacle()));

    if (output && &variant_ == package_.variants.data()) {
      const results::Comparison again = results::compare(*output, run_results(prefix).value_or(""), recipe_.tolerance);
      const std::string problem = "the result is not repeatable: in two runs of the baseline, " + again.text();
      if (again.beyond > 0 && recipe_.tolerance.given)
        throw Error::failure(problem).hint("fix its seeds, and keep times out of its output");
      if (again.differences > 0) warn(problem);
      if (again.beyond > 0) output.reset();
    }
    const fs::path tree = workspace_.stage().tree();
    workspace_.stage().make_tree();
    store::make_real_folders(tree, fs::path(layout::kResults).parent_path());
    os::write_file(tree / layout::kResults, output.value_or(""));
    artifact_.has_results = output.has_value();
    artifact_.files = store::scan_tree(tree, machine_.store.root());
    return Outcome();
  });
}

}  // namespace bld::engine
