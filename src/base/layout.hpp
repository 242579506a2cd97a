#pragma once

// The names inside a prefix that several parts of bld must agree on.

#include <string_view>

namespace bld {

// A static program below a prefix that has several variants. It prints the best of them that the CPU runs,
// or nothing for the baseline.
constexpr std::string_view kLevelChooser = ".bld/level";

// Where split debug files lie in a tree, as ab/cdef.debug for the build id abcdef.
constexpr std::string_view kBuildIdFolder = "lib/debug/.build-id";

namespace layout {

constexpr const char* kVariants = "variants";
// In a tree: what ## RESULTS has printed in its build.
constexpr const char* kResults = "etc/bld-results.txt";
// Has CVMFS start a nested catalog.
constexpr const char* kCatalog = ".cvmfscatalog";
// A line with the format version, then the levels other than the baseline, the best first.
constexpr const char* kLevelList = ".bld/levels";
constexpr const char* kLevelListFormat = "1";
// The baseline's real file is "." + its name + this, beside its stand-in. A program also has its own name in a folder
// that is named so, which shows all that lies beside it, at the same depth.
constexpr const char* kBaselineSuffix = ".baseline";

}  // namespace layout
}  // namespace bld
