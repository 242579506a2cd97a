#pragma once

#include <optional>

#include "base/text.hpp"
#include "model/json.hpp"

namespace bld::bench {

constexpr int kResultsFormat = 1;

// The time of one case of one benchmark.
struct Measurement {
  std::string benchmark;
  std::string case_name;  // may be empty
  double seconds = 0;
  std::optional<double> noise;  // a fraction of `seconds`

  // Rows of two results belong together if this is equal.
  std::pair<std::string, std::string> key() const { return {benchmark, case_name}; }
  // "benchmark case", as a gate's patterns see it.
  std::string name() const { return case_name.empty() ? benchmark : benchmark + " " + case_name; }
};

struct Results {
  std::string machine;  // the GPUs' or the CPU's name; empty if unknown
  std::vector<Measurement> rows;
};

// Reads nvbench's, Google Benchmark's or our own JSON. Cases that were skipped or failed give no row.
// Throws a usage error that names `origin`.
Results read_results(std::string_view text, const std::string& origin);
// The same of what is parsed already. A field of the wrong type is a usage error, which names no file.
Results read_any_format(const Json& json);
// All results among whatever else a command printed, if there are any. Throws if they are there and broken.
std::optional<Results> find_results(std::string_view output, const std::string& origin);
// Our own format.
Json results_json(const Results& results);

// Gives a case that comes again the suffix " #2", and so on, so that no row hides another.
void number_repeats(std::vector<Measurement>& rows);

}  // namespace bld::bench
