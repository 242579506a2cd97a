#pragma once

#include <unordered_map>
#include <unordered_set>

#include "base/hash.hpp"
#include "model/settings.hpp"
#include "plan/spec_reader.hpp"
#include "rpmspec/text.hpp"

namespace bld::plan {

// A spec's own part of the hash: its files, its directives in build.yaml, the macros of `table` that these can
// reach, and the answers that its header got from the machine.
HashInputs spec_inputs(const std::vector<const rpmspec::SpecText*>& texts,
                       const std::vector<DirectiveSetting>& directives, const rpmspec::MacroTable& table,
                       const Strings& lazy_names, const Strings& answers, const std::vector<fs::path>& spec_folders);

// Whether those inputs name %{cmsdist_directory}, or spell out a spec folder.
bool names_spec_folder(const HashInputs& inputs, const fs::path& folder);

// The text with a fixed word for each spec folder, so that a checkout hashes alike wherever it lies.
std::string without_folders(std::string text, const std::vector<fs::path>& spec_folders);

// Gives drafts their hashes, variants and keys, and adds them to a plan. Dependencies must come first.
class Identifier {
 public:
  Identifier(const Settings& settings, platform::Platform& platform, Plan& plan);

  void add(Draft draft);

 private:
  HashInputs choose_compilers(Package& package);
  HashInput choose_archs(Package& package, const gpu::Kind& kind) const;
  Variant make_variant(const Package& package, const std::string& level, const std::string& flags) const;
  // Names the variants that a dependent of that level sees of the package and of all below it.
  std::string view(const std::string& name, const std::string& level) const;
  void record_views(const Package& package);

  const Settings& settings_;
  platform::Platform& platform_;
  const Host& host_;
  Plan& plan_;
  std::optional<HashInput> lib64_;
  Macros compilers_;  // what each of them prints for --version
  // By package and level, where the package lacks that level and something below it has it.
  std::unordered_map<std::string, std::map<std::string, std::string>> mixed_views_;
  std::unordered_set<std::string> has_levels_;                            // the packages whose view can differ by level
  std::map<std::string, std::unordered_set<std::string>> toolkit_users_;  // all that depend on each
  Strings dependencies_;                                                  // of the package that is being added
};

struct ChangedLine {
  bool added = false;
  int number = 0;  // in the new text if added, else in the old
  std::string text;
};

// How one input of a hash differs. An input that came or went has only added or only removed lines.
struct Change {
  std::string label;
  std::string kind;  // "changed", "added" or "removed"
  std::vector<ChangedLine> lines;
  std::string level;  // set by the caller, for an input of one variant

  // The package that this input stands for, or nothing.
  std::string dependency() const;
};

std::vector<Change> compare_inputs(const HashInputs& before, const HashInputs& after);

}  // namespace bld::plan
