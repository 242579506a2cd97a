#pragma once

#include "plan/spec_reader.hpp"

namespace bld::plan {

// Makes the package's sources and patches from the header's tags, remote ones first.
void resolve_sources(Draft& draft, const rpmspec::Tree& tree);
// Applies the digests and --source, adds what fetching needs, and adds the sources to the hash's inputs.
void finish_sources(Draft& draft, const Settings& settings, const rpmspec::Tree& tree);
// cmsdist_chksum_sourceN, which cmsBuild defines for a package with a generated source.
Macros source_checksum_macros(const Package& package);

}  // namespace bld::plan
