#pragma once

#include "programs/shim/settings.hpp"

namespace bld::shim {

// Replaces @FILE, and nvcc's --options-file, by the words in it. What cannot be read stays, for the compiler to report.
Words open_response_files(const Words& arguments, Family family);
// The text of a response file that holds these words.
std::string response_text(const Words& arguments);

}  // namespace bld::shim
