#pragma once

#include "model/manifest.hpp"

namespace bld::report {

// A CycloneDX 1.6 document. `packages` are the installed run-time dependencies, and last the package itself.
// `notes` are further properties, by hash. The serial number leaves them out, so the same artifacts give the same one.
Json make_sbom(const std::vector<Manifest>& packages, const std::map<std::string, Macros>& notes,
               const std::string& tool_version, bool with_files);

}  // namespace bld::report
