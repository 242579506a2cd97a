#pragma once

// The header of Python's compiled files (PEP 552): the version (4 bytes), flags (4), and what tells of the source (8).
// That is its time and size, or with the lowest flag its digest.

#include <filesystem>
#include <string_view>

namespace bld::pyc {

std::filesystem::path source_of(const std::filesystem::path& compiled);
bool has_digest(std::string_view compiled);
// Needs a file that has a digest.
bool is_made_from(std::string_view compiled, std::string_view source);

}  // namespace bld::pyc
