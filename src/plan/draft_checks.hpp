#pragma once

// What would fail a build late, or spoil it without a word, and can be seen while planning.

#include "plan/spec_reader.hpp"

namespace bld::plan {

// Throws for a directive that planning needs and that stands in a section. An indented one may be a comment, so it
// only gets a note.
Strings check_sections(const rpmspec::SpecText& text);
// Notes on lines that will hardly be read as they were meant.
Strings slips_in(const rpmspec::SpecText& text);
// Throws, naming where the list was set, unless the host's nvcc offers the package's CUDA architectures.
// One that the spec spells out may stand in a branch that is never taken, so it only gets a note.
void check_against_toolkit(Draft& draft, const Settings& settings, platform::Platform& probe);

// A warning for each define that no spec of these drafts names. One that build.yaml gives to all packages may be meant
// for a spec outside the plan, so it counts as read if any spec names it.
Strings unread_defines(const std::vector<Draft*>& drafts, const SpecReader& reader);

}  // namespace bld::plan
