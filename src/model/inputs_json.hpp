#pragma once

#include <nlohmann/json.hpp>

#include "model/manifest.hpp"

namespace bld {

// Manifests and jobs both hold these, and a type can have only one form in a program.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HashInput, label, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UsedSource, declared, url, sha256)

}  // namespace bld
