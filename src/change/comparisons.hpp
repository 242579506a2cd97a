#pragma once

#include "change/outcome.hpp"
#include "change/side.hpp"

// The ways in which the change is held against the base.
namespace bld::change {

// The packages that differ between the two plans, dependencies first.
std::vector<Touched> find_touched(const Side& base, const Side& change);

// The packages of which only the base's build can tell whether they read an edited file of the spec folders.
Strings readers_of_edited_specs(const Side& base, const Side& change);
// For Settings::extra_inputs, once the base has built those: what a change does to a package without moving its hash.
// That is another pin, another local archive, an edit in a file that its build reads, or an end to its further levels.
std::map<std::string, HashInputs> unhashed_changes(Side& base, Side& change);

// The ways in which the change asks less of that package than the base did, a sentence each.
Strings weakened_checks(Side& base, Side& change, const std::string& package);

// What is compared of an installed variant. The base's is taken before the change is built, which may share its prefix.
struct Traits {
  // By kind, and then by a key that leaves out what differs in every build.
  std::map<std::string, std::map<std::string, std::string>> lists;
  std::uint64_t size = 0;
  std::uint64_t memory = 0;
};
Traits read_traits(const store::Store& store, const Manifest& manifest, const Artifact& artifact);
// A kind that only one side has, as the log of a download, is left out.
std::vector<Difference> compare_traits(const std::string& package, const std::string& level, const Traits& before,
                                       const Traits& after);

// What ## RESULTS prints, by level. Those of the base are taken before the change is built, too.
using Outputs = std::map<std::string, std::string>;
// The levels that give no repeatable result become notes.
Outputs base_results(Side& base, const Manifest& manifest, Outcome& outcome);
// A difference beyond the change's tolerance, or a command that fails only there, is a failure.
void compare_results(const Outputs& before, Side& change, const Manifest& manifest, Outcome& outcome);

// Times that package on both sides, at each level that they share and this machine runs.
// A row that is slower than the threshold allows, or a command that fails only in the change, is a failure.
void compare_benchmarks(Side& base, Side& change, const std::string& package, Outcome& outcome);

}  // namespace bld::change
