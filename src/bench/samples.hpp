#pragma once

#include <map>

#include "bench/results.hpp"

namespace bld::bench {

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
