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
// A line with the version of the layout, then the levels that a launcher may choose, the best first.
constexpr const char* kLevelList = ".bld/levels";
constexpr const char* kLevelListFormat = "2";
// Where a stand-in has taken the name of the baseline's TOP/REST, the real file is "." + TOP + this + "/" + REST.
constexpr const char* kBaselineSuffix = ".baseline";
// What each filter asks the loader for lies here for the baseline, and in glibc-hwcaps/LEVEL below it for the others.
constexpr const char* kPointers = ".bld/pointers";

}  // namespace layout
}  // namespace bld
