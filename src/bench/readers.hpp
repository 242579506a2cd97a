#pragma once

#include <functional>

#include "bench/results.hpp"

// The foreign formats, and the field access that all readers share. A field of the wrong type is a usage error.
namespace bld::bench {

Results read_nvbench(const Json& json);
Results read_google_benchmark(const Json& json);

// Empty if absent or null.
const Json& list_at(const Json& object, const char* key);
std::string text_at(const Json& object, const char* key);
// Visits a list's entries. An error gets a note that says which entry it is in.
void for_each_entry(const Json& object, const char* key, const std::function<void(const Json&)>& visit);
// Also takes a number in a string, as nvbench writes them. Nothing if absent, null or not finite.
std::optional<double> number_at(const Json& object, const char* key);

// Throws if there is no name, or no time that could be one.
Measurement make_measurement(std::string_view benchmark, std::string_view case_name, std::optional<double> seconds,
                             std::optional<double> noise);

}  // namespace bld::bench
