#pragma once

#include "store/install.hpp"

namespace bld::store {

// The kernel reads 255 characters of a script's "#!" line. In a longer one, each prefix is replaced with a short link
// to it, which joins the artifact's root files. That suits every interpreter, and keeps its arguments and line numbers.
void shorten_first_lines(StagedArtifact& staged, const Manifest& manifest, const fs::path& root);

}  // namespace bld::store
