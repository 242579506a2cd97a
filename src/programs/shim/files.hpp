#pragma once

#include <optional>
#include <string>
#include <vector>

namespace bld::shim {

using Words = std::vector<std::string>;

// Nothing unless it is a regular file: reading a pipe would take its contents from the compiler.
std::optional<std::string> read_regular_file(const std::string& path, size_t most_bytes = std::string::npos);
// In one write, under a lock. False if that failed.
bool append_to_file(const std::string& path, std::string_view bytes, unsigned mode = 0666);
bool write_bytes(int fd, std::string_view bytes);
// Sorted. A missing folder has none.
Words names_in(const std::string& folder);
// Empty if it is no link.
std::string link_target(const std::string& path);
// Empty if there is no such file.
std::string real_path(const std::string& path);
std::string_view base_name(std::string_view path);
std::string folder_name(std::string_view path);

}  // namespace bld::shim
