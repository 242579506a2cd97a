#pragma once

#include "app/project.hpp"

// The usual mistakes of a spec, recognised after the build. These are guesses, and never change its outcome.
namespace bld::app {

// The same failure for a reader: the log's end only from the failed section on, and its paths without the padding.
event::Failed readable_failure(const Project& project, event::Failed failed);

// What may mend a failure of a build of `targets`, a sentence each.
Strings failure_hints(Project& project, const Strings& targets, const event::Failed& failed);

constexpr std::string_view kSocketAdvice =
    "a socket's path holds 107 characters, and the prefix is padded to over 128; give the build a run folder outside "
    "it, as with --runstatedir=/run, --localstatedir=/var or -DCMAKE_INSTALL_RUNSTATEDIR=/run";

// Where a package's files lie so that nothing will find them.
Strings layout_warnings(const Manifest& manifest);

}  // namespace bld::app
