#pragma once

#include "model/event.hpp"
#include "model/plan.hpp"
#include "model/settings.hpp"

// What the test of a change found. summary.md, report.json and junit.xml are views of it.
namespace bld::change {

struct Touched {
  std::string name;
  std::string kind;   // "changed", "added", "removed", or "affected" through a dependency
  Strings causes;     // the inputs that differ, or the dependencies
  std::string files;  // "same" as the base's apart from the hashes, or "changed"; empty unless both sides have them
};

// One variant of the change.
struct Job {
  std::string package;
  std::string level;
  Macros gpus;         // by kind, its list of architectures, which is empty without such device code
  std::string result;  // "passed", "failed", "skipped" after another's failure, or "not tested" for want of its CPU
  bool built = false;  // in this run
  double seconds = 0;
  int cache_hits = 0;
  int cache_misses = 0;
  std::string grade;   // empty unless its audit has passed
  std::string cutoff;  // what it was restamped from, or why it was not
  Strings presets;
};

// A reason for -1.
struct Failure {
  std::string package;  // empty if the whole change is at fault
  std::string level;
  std::string phase;
  std::string message;
  Strings tail;
  Strings presets;
};

// How a variant differs between the two sides, in one respect.
struct Difference {
  std::string package;
  std::string level;
  std::string
      kind;  // "files", "size", "sonames", "symbols", "flags", "device code", "warnings", "log", "memory" or "results"
  Strings removed;
  Strings added;
  std::uint64_t before = 0;  // bytes, for "size" and "memory"
  std::uint64_t after = 0;
  std::string text;  // for "results"
  Strings presets;
};

struct BenchRow {
  std::string package;
  std::string level;
  std::string name;
  double diff = 0;  // a fraction of the base's time
  double noise = 0;
  std::string status;
};

struct Outcome {
  std::string base;
  std::string head;
  Strings with;
  std::string arch;
  std::string install_command;  // empty if there is nothing to install
  std::vector<Touched> packages;
  std::vector<Job> jobs;
  std::vector<Failure> failures;
  std::vector<Difference> differences;
  std::vector<BenchRow> benchmarks;
  Strings notes;
  Strings weakened;  // the checks that the change has dropped or widened
  std::vector<CiSettings::Axis> matrix;

  bool passed() const { return failures.empty(); }
};

// The variants of those packages, and of any other that the run built, in the order of the plan.
std::vector<Job> read_jobs(const Plan& plan, const Strings& packages, const std::vector<Event>& events);
std::vector<Failure> read_failures(const std::vector<Event>& events);

std::string write_summary(const Outcome& outcome);
std::string write_junit(const Outcome& outcome);
Json outcome_json(const Outcome& outcome);

// "x86-64-v3 with clang, cxx20"
std::string describe_place(const std::string& level, const Strings& presets);
// "17.3 MB to 4.0 MB (-77%)"
std::string describe_growth(std::uint64_t before, std::uint64_t after);

}  // namespace bld::change
