#pragma once

#include <functional>

#include "bench/results.hpp"
#include "os/sysroot.hpp"
#include "store/store.hpp"

namespace bld::app {

// An installed package, pinned to a level that this machine can run.
struct Contender {
  std::string label;
  Manifest manifest;
  store::Store store;
  std::string level;
  os::Sysroot system;
};

struct BenchOptions {
  // For commands that are not trusted. They then see no network, GPU, home or variable of ours, and a read-only root.
  bool sandbox = false;
  int rounds = 0;        // 0: at least 10, and on until the noise is known or `seconds` have passed
  double seconds = 10;   // for each command and contender
  double timeout = 600;  // for a single run
  std::function<void(const std::string&)> progress;  // gets a line now and then; may be empty
};

// A command that gave no rows for one contender.
struct BenchProblem {
  std::string label;
  std::string command;
  std::string message;   // may have several lines
  bool skipped = false;  // it exited with 77, to say that it cannot run here
};

struct BenchOutcome {
  std::vector<bench::Results> results;  // in the order of the contenders, for bench::compare
  std::vector<BenchProblem> problems;
};

// Runs the contenders' `## BENCH` commands, one command after another, with the contenders taking turns.
BenchOutcome run_benchmarks(const std::vector<Contender>& contenders, const BenchOptions& options = {});

}  // namespace bld::app
