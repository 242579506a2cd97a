// Downloads that a spec's scripts make by themselves. bld fetches the plain ones ahead, since a build has no network.
#pragma once

#include "plan/spec_reader.hpp"

namespace bld::plan {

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

}  // namespace bld::plan
