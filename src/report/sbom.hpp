#pragma once

#include "model/manifest.hpp"

namespace bld::report {

// A CycloneDX 1.6 document. `packages` are the installed run-time dependencies, and last the package itself.
// It holds no time and no root, so the same artifacts give the same text.
Json make_sbom(const std::vector<Manifest>& packages, const std::string& tool_version, bool with_files);

}  // namespace bld::report
