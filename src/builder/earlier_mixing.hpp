#pragma once

// Judges the variants of earlier releases again, which let levels mix on less evidence.

#include "platform/platform.hpp"
#include "store/store.hpp"

namespace bld::builder {

// Why the levels of an installed package must not mix as they do, or nothing. It remembers the answer by the variant's
// key.
std::string wrong_mixing(const store::Store& store, platform::Platform& platform, const Manifest& installed);
// The same from memory alone, for a package whose files are not here.
std::string known_wrong_mixing(platform::Platform& platform, const Manifest& manifest);

}  // namespace bld::builder
