#include "bench/results.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "bench/readers.hpp"

namespace bld::bench {
namespace {

constexpr int kResultsFormat = 1;

// Google Benchmark writes these words bare, which JSON forbids.
std::string null_for_non_numbers(std::string_view text) {
  std::string result;
  bool quoted = false;
  while (!text.empty()) {
    const size_t before = text.size();
    for (const std::string_view word : {"NaN", "-NaN", "Infinity", "-Infinity", "nan", "-nan", "inf", "-inf"}) {
      if (quoted || !text.starts_with(word)) continue;
      result += "null";
      text.remove_prefix(word.size());
    }
    if (text.size() != before) continue;
    const std::string_view piece = text.substr(0, quoted && text.front() == '\\' ? 2 : 1);
    quoted ^= piece == "\"";
    result += piece;
    text.remove_prefix(piece.size());
  }
  return result;
}

Results read_own(const Json& json) {
  if (number_at(json, "format").value_or(kResultsFormat) > kResultsFormat) {
    throw Error::usage(
        fmt::format("format {} is newer than this bld reads ({})", json["format"].dump(), kResultsFormat))
        .hint("use a newer bld");
  }
  Results results{text_at(json, "machine")};
  for (const Json& row : list_at(json, "measurements")) {
    results.rows.push_back(make_measurement(text_at(row, "benchmark"), text_at(row, "case"), number_at(row, "seconds"),
                                            number_at(row, "noise")));
  }
  return results;
}

Results read_any(const Json& json) {
  if (json.contains("measurements")) return read_own(json);
  if (!json.contains("benchmarks")) {
    throw Error::usage("these are no benchmark results: there is neither 'benchmarks' nor 'measurements'")
        .hint("give the JSON of nvbench (--json), Google Benchmark (--benchmark_out) or 'bld bench --out'");
  }
  const Json& benchmarks = list_at(json, "benchmarks");
  const bool has_states = !benchmarks.empty() && benchmarks.front().contains("states");
  return has_states ? read_nvbench(json) : read_google_benchmark(json);
}

}  // namespace

Results read_results(std::string_view text, const std::string& origin) {
  try {
    Results results = read_any(parse_json(null_for_non_numbers(text), origin));
    number_repeats(results.rows);
    return results;
  } catch (const Error& error) {
    throw(error.kind() == Error::Kind::kUsage ? error : Error::usage(error.what())).at({origin});
  }
}

std::optional<Results> find_results(std::string_view output, const std::string& origin) {
  const size_t list = std::min(output.find("\"benchmarks\""), output.find("\"measurements\""));
  if (list == std::string_view::npos) return std::nullopt;
  // All three formats open at the start of a line, and indent whatever object follows on a later one.
  const size_t line = output.rfind("\n{", list);
  const size_t start = line == std::string_view::npos ? output.find('{') : line + 1;
  if (start > list) return std::nullopt;
  output.remove_prefix(start);
  const size_t last = output.rfind('}');
  return read_results(last == std::string_view::npos ? output : output.substr(0, last + 1), origin);
}

Json results_json(const Results& results) {
  Json rows = Json::array();
  for (const Measurement& row : results.rows) {
    rows.push_back({{"benchmark", row.benchmark},
                    {"case", row.case_name},
                    {"seconds", row.seconds},
                    {"noise", row.noise ? Json(*row.noise) : Json()}});
  }
  return {{"format", kResultsFormat}, {"machine", results.machine}, {"measurements", std::move(rows)}};
}

void number_repeats(std::vector<Measurement>& rows) {
  std::map<std::pair<std::string, std::string>, int> seen;
  for (Measurement& row : rows) {
    const int count = ++seen[row.key()];
    if (count > 1) row.case_name = trim(fmt::format("{} #{}", row.case_name, count));
  }
}

}  // namespace bld::bench
