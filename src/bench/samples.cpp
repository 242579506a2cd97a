#include <array>
#include <cmath>
#include "bench/results.hpp"

namespace bld::bench {
namespace {

// Half of the gate's default threshold.
constexpr double kFineEnough = 0.01;

// Student's t with 0.1% in one tail. Beyond the table, the approximation is within 2%.
double student_t(size_t freedom) {
  constexpr std::array<double, 8> kTable{318.3, 22.33, 10.21, 7.173, 5.893, 5.208, 4.785, 4.501};
  return freedom <= kTable.size() ? kTable.at(freedom - 1) : 3.09 + 8.2 / (static_cast<double>(freedom) - 2.2);
}

struct Estimate {
  size_t kept = 0;
  double seconds = 0;
  // Fractions of `seconds`; 0 unless two runs or more were kept.
  double spread = 0;
  double standard_error = 0;
};

Estimate estimate(std::vector<double> times) {
  if (times.empty()) return {};
  std::ranges::sort(times);
  const auto slower = times.begin() + static_cast<std::ptrdiff_t>((times.size() + 1) / 2);
  const std::vector<double> faster(times.begin(), slower);
  Estimate result{faster.size(), mean_of(faster)};
  if (result.kept < 2 || result.seconds == 0) return result;
  result.spread = deviation_of(faster) / result.seconds;
  // A trimmed mean's error follows from the variance with the trimmed values moved to the edge.
  std::fill(slower, times.end(), faster.back());
  const auto all = static_cast<double>(times.size());
  const auto kept = static_cast<double>(result.kept);
  result.standard_error = deviation_of(times) * std::sqrt((all - 1) / (kept * (kept - 1))) / result.seconds;
  return result;
}

}  // namespace

double mean_of(const std::vector<double>& values) {
  // From the first value, so that equal values give exactly that value.
  double excess = 0;
  for (const double value : values) excess += value - values.front();
  return values.front() + excess / static_cast<double>(values.size());
}

double deviation_of(const std::vector<double>& values) {
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

void Samples::add(size_t contender, const std::vector<Measurement>& rows) {
  for (const Measurement& row : rows) {
    if (index_.emplace(row.key(), cases_.size()).second) cases_.push_back({row, std::vector<Series>(contenders_)});
    Series& series = cases_[index_[row.key()]].series.at(contender);
    series.seconds.push_back(row.seconds);
    if (row.noise) series.reported_noises.push_back(*row.noise);
  }
}

void Samples::forget(size_t contender) {
  for (Case& measured : cases_) measured.series.at(contender) = {};
}

// Any two contenders may be compared, so the least certain one stands for both sides.
double Samples::resolution(const Case& measured) {
  double worst = 0;
  for (const Series& series : measured.series) {
    const Estimate found = estimate(series.seconds);
    if (found.kept > 1) worst = std::max(worst, student_t(found.kept - 1) * std::sqrt(2.0) * found.standard_error);
  }
  return worst;
}

bool Samples::noise_is_known() const {
  return std::ranges::all_of(cases_, [](const Case& measured) {
    double enough = kFineEnough;
    for (const Series& series : measured.series) enough = std::max(enough, estimate(series.seconds).spread);
    return resolution(measured) <= enough;
  });
}

std::vector<Measurement> Samples::rows(size_t contender) const {
  std::vector<Measurement> rows;
  for (const Case& measured : cases_) {
    const Series& series = measured.series.at(contender);
    const Estimate found = estimate(series.seconds);
    if (found.kept == 0) continue;
    Measurement& row = rows.emplace_back(measured.first);
    row.seconds = found.seconds;
    const double reported = estimate(series.reported_noises).seconds;
    row.noise = std::max({found.spread, reported, resolution(measured)});
    if (found.kept < 2 && series.reported_noises.empty()) row.noise.reset();
  }
  return rows;
}

}  // namespace bld::bench
