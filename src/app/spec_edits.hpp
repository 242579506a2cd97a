#pragma once

// Writes a new spec, or changes the digests and the version in a spec's files and no other byte.
// A spec is written only once all its sources have been fetched.

#include "app/project.hpp"
#include "fetch/fetcher.hpp"

namespace bld::app {

struct SpecEdit {
  std::string package;
  std::string file;
  std::string text;  // what was done
};

// For the release archive at `url`. It also writes the include for its build system, if that is missing. `version` may
// be empty, and is then taken from the archive's name.
std::vector<SpecEdit> write_new_spec(Project& project, const std::string& name, std::string url, std::string version);
std::vector<SpecEdit> write_checksums(Project& project, const Strings& packages);
std::vector<SpecEdit> bump_version(Project& project, const std::string& package, const std::string& version);

// Downloads it, whatever digest it has or had.
fetch::Fetched fetch_afresh(const Settings& settings, Source source);

}  // namespace bld::app
