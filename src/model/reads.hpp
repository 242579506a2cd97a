#pragma once

#include <map>
#include <optional>
#include <string>

namespace bld {

// What a build was seen to use beside the inputs of its hash, and what it found there. A variant is reused only while
// all of it still holds. A key is one of
//   /PATH                     a file of the host
//   symbols /PATH             a shared library of the host, as far as it matters to a link
//   files PACKAGE LEVEL       that variant of a dependency; the state is the digest of its files
//   specs PACKAGE PATH        a file of the spec folders, as that package sees them
//   source PACKAGE Source0    a download that has no digest in the spec
// and a state is a SHA-256, with " x" after it for an executable, or one of those below.
using Reads = std::map<std::string, std::string>;

constexpr const char* kSymbolsKey = "symbols ";

namespace state {
constexpr const char* kAbsent = "absent";
constexpr const char* kPresent = "present";  // nothing else of it mattered
constexpr const char* kFolder = "folder";
constexpr const char* kListing = "names ";      // then the digest of a folder's names
constexpr const char* kLink = "link ";          // then its text
constexpr const char* kUnsettled = "changing";  // it changed during the build, so no later state is the same
}  // namespace state

// A key of the last three kinds.
struct PackageRead {
  std::string kind;  // "files", "specs" or "source"
  std::string package;
  std::string item;

  static std::optional<PackageRead> parse(const std::string& key);
  std::string key() const { return kind + " " + package + " " + item; }
};

// Whether one file can be in both states at once.
bool states_agree(const std::string& a, const std::string& b);
// Of two states that agree it keeps the more exact, and of others kUnsettled.
void add_read(Reads& reads, const std::string& key, const std::string& state);

// "the host's /usr/include/zlib.h"
std::string describe_read(const std::string& key);

}  // namespace bld
