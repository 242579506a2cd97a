#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace bld {

using Json = nlohmann::json;

// JSON holds only UTF-8, and file names and specs hold any bytes. A byte outside UTF-8 is written as the
// private-use character U+F700 + byte, and read back as that byte. `indent` -1 gives one line.
std::string dump_json(Json value, int indent = 2);
// Throws an Error that names `origin`.
Json parse_json(std::string_view text, const std::string& origin);
// As parse_json, for a file of ours: refuses a "format" above `newest`.
Json parse_stored_json(std::string_view text, const std::string& origin, int newest);

}  // namespace bld
