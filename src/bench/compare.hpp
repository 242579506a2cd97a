#pragma once

#include "bench/results.hpp"
#include "report/html.hpp"

namespace bld::bench {

enum class Status { kSame, kFast, kSlow };
// "SAME", "FAST" or "SLOW".
std::string status_name(Status status);

// Which SLOW rows fail a comparison.
struct Gate {
  double threshold = 0.02;  // a fraction
  Strings patterns;         // shell patterns for a part of Measurement::name(); none means every row

  bool covers(const Measurement& row) const;
};

struct Row {
  Measurement ref;
  Measurement cmp;
  double diff = 0;   // a fraction of the reference's time
  double noise = 0;  // what the difference was held against
  Status status = Status::kSame;
  bool fails = false;  // it trips the gate
};

struct Comparison {
  Gate gate;
  std::vector<Row> rows;
  std::vector<Measurement> only_ref;
  std::vector<Measurement> only_cmp;

  size_t count(Status status) const { return static_cast<size_t>(std::ranges::count(rows, status, &Row::status)); }
  bool passed() const { return std::ranges::none_of(rows, &Row::fails); }
};

// A row is SAME if the difference is within the smaller of the known noises, as with nvbench_compare.py.
Comparison compare(const Results& ref, const Results& cmp, const Gate& gate = {});

// Views.
// A table for each benchmark, the unmatched rows and the counts.
std::string comparison_text(const Comparison& comparison);
// The rows that trip the gate, or that none does.
std::string gate_text(const Comparison& comparison);
Json comparison_json(const Comparison& comparison);
std::vector<report::Ratio> ratios(const Comparison& comparison);

// What a variant gains over the one that its machines would run if it were not built.
struct Benefit {
  std::string level;
  std::string over;    // the nearest level below it that brings a benefit, or else the lowest
  bool gains = false;  // some case is FAST by more than the threshold
  double best = 0;     // the lowest and highest differences of the rows that are not SAME, as fractions
  double worst = 0;
  double noise = 0;  // the largest of any row: a smaller gain may have gone unseen
};

// `results` has an entry for each of `levels`, from the lowest up. A level with nothing to compare is left out.
std::vector<Benefit> benefits(const Strings& levels, const std::vector<Results>& results, const Gate& gate);
// One sentence.
std::string benefit_text(const Benefit& benefit, const Gate& gate);

}  // namespace bld::bench
