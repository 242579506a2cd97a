// The three formats of results: nvbench's, Google Benchmark's and our own.

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "bench/results.hpp"
#include "isa/level_table.hpp"

namespace bld::bench {
namespace {

const Json& field(const Json& object, const char* key) {
  static const Json absent;
  if (!object.is_object()) throw Error::usage("expected an object with '{}', and found {}", key, object.type_name());
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

Error wrong_type(const char* key, const char* wanted, const Json& value) {
  const std::string found = value.is_structured() ? value.type_name() : std::string(trim(dump_json(value)));
  return Error::usage("'{}' must be {}, not {}", key, wanted, found);
}

bool is_set(const Json& object, const char* key) {
  const Json& value = field(object, key);
  if (!value.is_null() && !value.is_boolean()) throw wrong_type(key, "true or false", value);
  return value == true;
}

// Empty if absent or null.
const Json& list_at(const Json& object, const char* key) {
  const Json& value = field(object, key);
  if (!value.is_null() && !value.is_array()) throw wrong_type(key, "a list", value);
  return value;
}

std::string text_at(const Json& object, const char* key) {
  const Json& value = field(object, key);
  if (!value.is_null() && !value.is_string()) throw wrong_type(key, "a string", value);
  return value.is_null() ? "" : value.get<std::string>();
}

// Also takes a number in a string, as nvbench writes them. Nothing if absent, null or not finite.
std::optional<double> number_at(const Json& object, const char* key) {
  const Json& value = field(object, key);
  if (value.is_null()) return std::nullopt;
  if (value.is_number()) return value.get<double>();
  const std::string text(value.is_string() ? trim(value.get_ref<const std::string&>()) : "");
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != '\0') throw wrong_type(key, "a number", value);
  return std::isfinite(number) ? std::optional(number) : std::nullopt;
}

// An error gets a note that says which entry it is in.
void for_each_entry(const Json& object, const char* key, const std::function<void(const Json&)>& visit) {
  size_t number = 0;
  for (const Json& entry : list_at(object, key)) {
    ++number;
    try {
      visit(entry);
    } catch (const Error& error) {
      throw error.note(fmt::format("in entry {} of '{}'", number, key));
    }
  }
}

Measurement make_measurement(std::string_view benchmark, std::string_view case_name, std::optional<double> seconds,
                             std::optional<double> noise) {
  Measurement row{std::string(trim(benchmark)), std::string(trim(case_name)), seconds.value_or(-1), noise};
  if (row.benchmark.empty()) throw Error::usage("a benchmark has no name");
  if (row.seconds < 0) throw Error::usage("'{}' has no time, or a negative one", row.name());
  if (noise.value_or(0) < 0) throw Error::usage("'{}' has a negative noise", row.name());
  return row;
}

std::optional<double> nvbench_summary(const Json& state, const std::string& tag) {
  for (const Json& summary : list_at(state, "summaries")) {
    if (text_at(summary, "tag") != tag) continue;
    for (const Json& item : list_at(summary, "data")) {
      if (text_at(item, "name") == "value") return number_at(item, "value");
    }
  }
  return std::nullopt;
}

double google_unit(const Json& run) {
  static const std::map<std::string, double> units{{"", 1e-9}, {"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}};
  const auto unit = units.find(text_at(run, "time_unit"));
  if (unit == units.end()) throw wrong_type("time_unit", "ns, us, ms or s", run["time_unit"]);
  return unit->second;
}

// The repetitions and the aggregates of one case. Either may be missing.
struct GoogleCase {
  std::string name;
  std::vector<double> times;
  std::optional<double> mean;
  std::optional<double> deviation;

  Measurement measurement() const {
    const size_t slash = name.find('/');
    const std::string arguments = slash == std::string::npos ? "" : name.substr(slash + 1);
    const std::optional<double> seconds = times.empty() ? mean : mean_of(times);
    const std::optional<double> spread = times.size() > 1 ? deviation_of(times) : deviation;
    const auto noise = seconds > 0 && spread ? std::optional(*spread / seconds.value_or(1)) : std::nullopt;
    return make_measurement(name.substr(0, slash), arguments, seconds, noise);
  }
};

Results read_nvbench(const Json& json) {
  Strings devices;
  for (const Json& device : list_at(json, "devices")) add_unique(devices, text_at(device, "name"));
  Results results{join(devices, ", ")};
  for_each_entry(json, "benchmarks", [&](const Json& benchmark) {
    for_each_entry(benchmark, "states", [&](const Json& state) {
      if (is_set(state, "is_skipped")) return;
      for (const std::string kind : {"nv/cold/time/gpu", "nv/cpu_only/time/cpu", "nv/batch/time/gpu"}) {
        const auto seconds = nvbench_summary(state, kind + "/mean");
        if (!seconds) continue;
        results.rows.push_back(make_measurement(text_at(benchmark, "name"), text_at(state, "name"), seconds,
                                                nvbench_summary(state, kind + "/stdev/relative")));
        break;
      }
    });
  });
  return results;
}

Results read_google_benchmark(const Json& json) {
  std::vector<GoogleCase> cases;
  std::map<std::pair<std::string, double>, size_t> index;
  for_each_entry(json, "benchmarks", [&](const Json& run) {
    const std::string aggregate = text_at(run, "aggregate_name");
    if (is_set(run, "error_occurred") || is_set(run, "skipped")) return;
    if (!aggregate.empty() && aggregate != "mean" && aggregate != "stddev") return;
    if (!run.contains("real_time")) {
      throw Error::usage("'{}' has neither nvbench's 'states' nor Google Benchmark's 'real_time'",
                         text_at(run, "name"));
    }
    const auto time = number_at(run, "real_time");
    if (!time) return;
    const std::string name = text_at(run, run.contains("run_name") ? "run_name" : "name");
    if (name.empty()) throw Error::usage("a benchmark has no name");
    // Two benchmarks of one name are not each other's repetitions.
    const auto [entry, is_new] = index.try_emplace({name, number_at(run, "family_index").value_or(0)}, cases.size());
    if (is_new) cases.push_back({name});
    GoogleCase& found = cases[entry->second];
    const double seconds = *time * google_unit(run);
    if (aggregate.empty()) {
      found.times.push_back(seconds);
    } else {
      (aggregate == "mean" ? found.mean : found.deviation) = seconds;
    }
  });
  Results results;
  for (const GoogleCase& found : cases) {
    if (found.mean || !found.times.empty()) results.rows.push_back(found.measurement());
  }
  return results;
}

// Our cases start with their level, which a person or a script may spell as the command line allows.
std::string with_proper_level(const std::string& case_name) {
  const size_t length = std::min(case_name.find(' '), case_name.size());
  const Level* level = find_level(replace_all(to_lower(case_name.substr(0, length)), "_", "-"));
  return level != nullptr && level->hwcaps ? std::string(level->name) + case_name.substr(length) : case_name;
}

Results read_own(const Json& json) {
  if (number_at(json, "format").value_or(kResultsFormat) > kResultsFormat) {
    throw Error::usage("format {} is newer than this bld reads ({})", json["format"].dump(), kResultsFormat)
        .hint("use a newer bld");
  }
  Results results{text_at(json, "machine")};
  for_each_entry(json, "measurements", [&](const Json& row) {
    results.rows.push_back(make_measurement(text_at(row, "benchmark"), with_proper_level(text_at(row, "case")),
                                            number_at(row, "seconds"), number_at(row, "noise")));
  });
  return results;
}

}  // namespace

Results read_any_format(const Json& json) {
  if (json.contains("measurements")) return read_own(json);
  if (!json.contains("benchmarks")) {
    throw Error::usage("these are no benchmark results: there is neither 'benchmarks' nor 'measurements'")
        .hint("give the JSON of nvbench (--json), Google Benchmark (--benchmark_out) or 'bld bench --out'");
  }
  const Json& benchmarks = list_at(json, "benchmarks");
  const bool has_states = !benchmarks.empty() && benchmarks.front().contains("states");
  return has_states ? read_nvbench(json) : read_google_benchmark(json);
}

}  // namespace bld::bench
