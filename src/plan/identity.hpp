#pragma once

#include <unordered_map>
#include <unordered_set>

#include "plan/spec_reader.hpp"

namespace bld::plan {

// Gives drafts their hashes, variants and keys, and adds them to a plan. Dependencies must come first.
class Identifier {
 public:
  Identifier(const Settings& settings, platform::Platform& platform, Plan& plan);

  void add(Draft draft);

 private:
  HashInputs choose_compilers(Package& package);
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
  std::unordered_set<std::string> has_levels_;            // the packages whose view can differ by level
  std::unordered_set<std::string> with_cuda_{kCudaName};  // the toolkit, and all that depend on it
  Strings dependencies_;                                  // of the package that is being added
};

}  // namespace bld::plan
