#pragma once

#include <map>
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

double mean_of(const std::vector<double>& values);
// Of a sample: it needs two values or more.
double deviation_of(const std::vector<double>& values);

// The repeated runs of one command by several contenders, and the times and noises that follow from them.
//
// Other work on the machine only ever adds time, so a time is the mean of the faster half of the runs. Its noise is
// their relative standard deviation, but never less than the **resolution**: the difference that chance alone exceeds
// once in a thousand comparisons (Yuen's test for trimmed means). Without that floor, a side whose few runs happen to
// lie close together would make "within the smaller noise" call equal programs SLOW.
class Samples {
 public:
  explicit Samples(size_t contenders) : contenders_(contenders) {}

  void add(size_t contender, const std::vector<Measurement>& rows);
  void forget(size_t contender);
  // Whether more runs would change little: each case's resolution is under 1%, or under its spread.
  bool noise_is_known() const;
  // In the order in which the cases first came.
  std::vector<Measurement> rows(size_t contender) const;

 private:
  struct Series {
    std::vector<double> seconds;
    std::vector<double> reported_noises;
  };
  struct Case {
    Measurement first;
    std::vector<Series> series;  // by contender
  };

  static double resolution(const Case& measured);

  size_t contenders_;
  std::vector<Case> cases_;
  std::map<std::pair<std::string, std::string>, size_t> index_;
};

}  // namespace bld::bench
