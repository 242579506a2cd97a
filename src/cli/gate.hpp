#pragma once

#include "bench/compare.hpp"
#include "cli/command.hpp"

// What `bench` shares with `compare`, in whose file it is defined.
namespace bld::cli {

std::vector<Argument> with_gate_options(std::vector<Argument> arguments);
// Throws if the threshold is no percentage.
bench::Gate read_gate(const Cli& cli);
// Writes the page, if one was asked for.
void write_ratio_plot(const Cli& cli, const std::string& title, const bench::Comparison& comparison,
                      std::vector<report::Section> sections = {});
// A gate that sees no row could never fail, so that is a usage error.
void require_gated_rows(const bench::Comparison& comparison);

}  // namespace bld::cli
