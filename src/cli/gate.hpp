#pragma once

#include "bench/compare.hpp"
#include "cli/parser.hpp"

namespace bld::cli {

// The options that `compare` and `bench` share.
struct GateArguments {
  std::string threshold = "2";
  Strings patterns;
  std::string report;

  void add_to(Arguments& command);
  // Throws if the threshold is no percentage.
  bench::Gate gate() const;
  // Writes the page, if one was asked for.
  void write_report(const std::string& title, const bench::Comparison& comparison,
                    std::vector<report::Section> sections = {}) const;
};

// A gate that sees no row could never fail, so that is a usage error.
void require_gated_rows(const bench::Comparison& comparison);

}  // namespace bld::cli
