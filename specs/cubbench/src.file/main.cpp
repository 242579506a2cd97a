#include <cmath>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>
#include <numeric>

#include "cases.hpp"

namespace {

constexpr int kSamples = 100;
constexpr int kNoDeviceStatus = 77;
constexpr const char* kUsage = R"(usage: cubbench [--check | --json FILE]
Times five CUB algorithms on the GPU, and checks each result against the CPU.
  --check      only check, on sizes that fill no whole block
  --json FILE  also write the timings in nvbench's format; - is standard output
Exit status: 0 correct, 1 wrong or failed, 2 bad usage, 77 no GPU.
)";

double mean(const Case& result) {
  return std::accumulate(result.seconds.begin(), result.seconds.end(), 0.0) / kSamples;
}

// The standard deviation as a fraction of the mean.
double noise(const Case& result) {
  const double middle = mean(result);
  double squares = 0;
  for (const double seconds : result.seconds) squares += (seconds - middle) * (seconds - middle);
  return middle > 0 ? std::sqrt(squares / (kSamples - 1)) / middle : 0;
}

// nvbench writes numbers as strings.
void write_summary(std::ostream& out, const char* tag, const char* type, double value) {
  out << R"({"tag": ")" << tag << R"(", "data": [{"name": "value", "type": ")" << type << R"(", "value": ")" << value
      << R"("}]})";
}

void write_state(std::ostream& out, const Case& result) {
  out << R"(    {"name": "Device=0 Elements=2^)" << std::log2(result.elements)
      << R"(", "device": 0, "is_skipped": false,)"
      << "\n     "
      << R"("axis_values": [{"name": "Elements", "type": "int64", "value": ")" << result.elements
      << R"("}], "summaries": [)"
      << "\n      ";
  write_summary(out, "nv/cold/sample_size", "int64", kSamples);
  write_summary(out << ",\n      ", "nv/cold/time/gpu/mean", "float64", mean(result));
  write_summary(out << ",\n      ", "nv/cold/time/gpu/stdev/relative", "float64", noise(result));
  out << "]}";
}

void write_json(std::ostream& out, const cubbench::Device& device, const std::vector<Case>& cases) {
  std::map<std::string, std::vector<Case>> benchmarks;
  for (const Case& result : cases) benchmarks[result.algorithm].push_back(result);
  out << R"({"meta": {"version": {"json": {"major": 1, "minor": 0, "patch": 0, "string": "1.0.0"}}},)"
      << "\n"
      << R"( "devices": [{"id": 0, "name": )" << std::quoted(device.name) << R"(, "sm_version": )"
      << device.compute_capability * 10 << "}],\n"
      << R"( "benchmarks": [)";
  const char* separator = "\n";
  for (const auto& [name, results] : benchmarks) {
    out << separator << R"(  {"name": ")" << name << R"(", "devices": [0], "axes": [{"name": "Elements", )"
        << R"("type": "int64", "flags": "pow2", "values": [)";
    for (const Case& result : results) {
      const double power = std::log2(result.elements);
      out << (&result == &results[0] ? "" : ", ") << R"({"input_string": ")" << power << R"(", "description": "2^)"
          << power << R"(", "value": )" << result.elements << "}";
    }
    out << R"(]}], "states": [)";
    for (const Case& result : results) write_state(out << (&result == &results[0] ? "\n" : ",\n"), result);
    out << "]}";
    separator = ",\n";
  }
  out << "]}\n";
}

int run(bool only_check, const std::string& json) {
  const cubbench::Device device = cubbench::device();
  std::ostream& text = json == "-" ? std::cerr : std::cout;
  text << device.name << ", sm_" << device.compute_capability << "\n";
  std::vector<Case> cases;
  bool correct = true;
  for (const size_t elements :
       only_check ? std::vector<size_t>{1, 33, 4097, 1000003} : std::vector<size_t>{1 << 20, 1 << 24}) {
    for (const Case& result : run_cases(elements, only_check ? 0 : kSamples)) {
      text << std::left << std::setw(16) << result.algorithm << std::right << std::setw(9) << elements
           << (result.correct ? "  correct" : "  WRONG");
      if (!only_check) {
        text << std::fixed << std::setprecision(1) << std::setw(11) << mean(result) * 1e6 << " us, noise "
             << noise(result) * 100 << "%";
      }
      text << "\n";
      correct &= result.correct;
      cases.push_back(result);
    }
  }
  // The time of a wrong result is worth nothing.
  if (!correct) throw std::runtime_error("the GPU and the CPU disagree");
  if (json.empty()) return 0;
  std::ofstream file;
  if (json != "-") file.open(json);
  std::ostream& out = json == "-" ? std::cout : file;
  write_json(out, device, cases);
  if (!out.flush()) throw std::runtime_error("cannot write " + json);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string option = argc > 1 ? argv[1] : "";
  if (argc != 1 && !(argc == 2 && option == "--check") && !(argc == 3 && option == "--json")) {
    (option == "--help" ? std::cout : std::cerr) << kUsage;
    return option == "--help" ? 0 : 2;
  }
  try {
    return run(option == "--check", argc == 3 ? argv[2] : "");
  } catch (const cubbench::NoDevice& reason) {
    std::cerr << "cubbench: no GPU can be used here, so nothing was run or checked (" << reason.what() << ")\n";
    return kNoDeviceStatus;
  } catch (const std::exception& error) {
    std::cerr << "cubbench: " << error.what() << "\n";
    return 1;
  }
}
