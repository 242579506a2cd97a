#pragma once

#include <set>

#include "builder/build.hpp"
#include "builder/phases.hpp"
#include "os/files.hpp"

namespace bld::builder {

// Lets a build for a level that this machine cannot run get past the programs that it wants to run. The first attempt
// takes no detour. Each illegal instruction adds those that would have helped, and the build starts again.

struct Detours {
  // The dependencies' programs and libraries of this level are covered by the stand-ins that choose one at run time.
  bool covers_dependencies = false;
  // The compiler calls to which the shim gives a level that runs here, if they name none. See shim_format::call_name.
  std::set<std::string> lowered;

  // `files` were mapped in the process that died. Returns whether there is anything new to try.
  bool add(const Build& build, const Strings& files);
  // Call it before the first section.
  void tell_shim(const Build& build) const;
  std::vector<sandbox::Mount> mounts(const Build& build) const;
  // A file of the finished tree with code of a lowered call, which would not be of its level. Or nothing.
  std::string lowered_file(const Build& build, const Artifact& artifact) const;
};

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

// The uses of paths that were observed in one variant's build.
struct Observations {
  std::vector<os::Access> of_compilers;
  std::vector<os::Access> of_scripts;
  bool is_exact = true;  // if not, some program may have read anything
};

Observations observations_of(const Build& build, const Attempt& attempt);

// The build's own record. Where the observations are not exact, it has a coarse stand-in for all that may have been
// read.
Reads reads_of(const Build& build, const Observations& seen);
// For audit::VariantInput.
std::map<std::string, std::string> bypassed_headers(const Build& build, const Observations& seen);

}  // namespace bld::builder
