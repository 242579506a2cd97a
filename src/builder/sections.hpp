#pragma once

#include <set>

#include "builder/detours.hpp"
#include "builder/phases.hpp"

namespace bld::builder {

// How the sections of one attempt at a build are run, and what they were seen to do.
struct Attempt {
  int most_slots = 1;
  int slot_share = 1;  // for a tool outside the jobserver. It keeps them, so the first to start must leave some.
  // The sections in which a program has wanted ptrace. They run without the observer, which would be in its way.
  std::set<std::string> unobserved;

  Detours detours;

  Strings died_in;  // after an illegal instruction: the files that the process had mapped, its program first
  std::vector<os::Access> accesses;
  std::map<std::string, bool> only_appended;    // for each file that %post wrote below the root, relative to that
  std::map<std::string, std::uint64_t> memory;  // by section: the peak of its largest process, in bytes
};

// Each is the work of a phase. `epilogue` runs if the script has succeeded.
Outcome run_section(const Build& build, Attempt& attempt, const std::string& name, const std::string& script,
                    const std::string& epilogue = {});

// How %check or ## RESULTS runs. They have the package itself in the environment, and cannot change it.
struct TestRun {
  Manifest own;
  std::string level;
  Strings emulator;  // it goes before bash
};
// Only a native run at the variant's own level is observed, since any other repeats what that one has read.
Outcome run_on_package(const Build& build, Attempt& attempt, const std::string& name, const std::string& script,
                       const TestRun& run);

// The text of %check as it runs, in a build and in `bld check`.
std::string check_script(const Recipe& recipe);

}  // namespace bld::builder
