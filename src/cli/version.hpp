#pragma once

namespace bld::cli {

// "0.2.0" for a release, and "0.2.0-dev+COMMIT" on the way to it. cmake/version.cmake writes the definition.
const char* version();

}  // namespace bld::cli
