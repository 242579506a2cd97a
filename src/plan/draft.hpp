#pragma once

#include "plan/spec_reader.hpp"

namespace bld::plan {

// Makes the package's sources and patches from the header's tags, remote ones first.
void resolve_sources(Draft& draft, const rpmspec::Tree& tree);
// Applies the digests and --source, adds what fetching needs, and adds the sources to the hash's inputs.
void finish_sources(Draft& draft, const Settings& settings, const rpmspec::Tree& tree);
// cmsdist_chksum_sourceN, which cmsBuild defines for a package with a generated source.
Macros source_checksum_macros(const Package& package);

// Downloads that a spec's scripts make by themselves. bld fetches the plain ones ahead, since a build has no network.

// The URL, if the command is curl or wget, and does no more than get one file from another machine.
std::optional<std::string> plain_download(const Strings& command);

// Not %check, which `bld check` also runs, without the sources.
inline bool can_download(rpmspec::Section section) {
  return section != rpmspec::Section::kCheck && section != rpmspec::Section::kOther;
}

// Whether it is worth expanding the sections to look for such commands.
bool may_download(const HashInputs& inputs);

// Adds those of one expanded line to `downloads`.
void find_downloads(std::string_view text, const Place& place, std::vector<Source>& downloads);

// What would fail a build late, or spoil it without a word, and can be seen while planning.

// Throws for a directive that planning needs and that stands in a section. An indented one may be a comment, so it
// only gets a note.
Strings check_sections(const rpmspec::SpecText& text);
// Notes on lines that will hardly be read as they were meant.
Strings slips_in(const rpmspec::SpecText& text);
// Throws, naming where the list was set, unless the toolkit offers the package's architectures of that kind.
// One that the spec spells out may stand in a branch that is never taken, so it only gets a note.
void check_against_toolkit(Draft& draft, const Settings& settings, const gpu::Kind& kind, platform::Toolkit& toolkit);

// A warning for each define that no spec of these drafts names. One that build.yaml gives to all packages may be meant
// for a spec outside the plan, so it counts as read if any spec names it.
Strings unread_defines(const std::vector<Draft*>& drafts, const SpecReader& reader);

}  // namespace bld::plan
