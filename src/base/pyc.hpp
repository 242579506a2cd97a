#pragma once

// The header of Python's compiled files (PEP 552): the version (4 bytes), flags (4), and what tells of the source (8).
// That is its time and size, or with the lowest flag its digest.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace bld::pyc {

std::filesystem::path source_of(const std::filesystem::path& compiled);
bool has_digest(std::string_view compiled);
// Needs a file that has a digest.
bool is_made_from(std::string_view compiled, std::string_view source);
// The time that its source must have, if it goes by that.
std::optional<std::uint32_t> source_time(std::string_view compiled);
// With the source's digest in place of its time. Python before 3.7 has no flags and no digests, and its file stays.
std::string with_digest(std::string compiled, std::string_view source);

}  // namespace bld::pyc
