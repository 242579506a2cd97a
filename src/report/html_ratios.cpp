#include <fmt/format.h>

#include <cmath>

#include "report/html_parts.hpp"

namespace bld::report::markup {
namespace {

// The axis runs from 1 / limit to limit, in logarithms, so that twice and half the time lie equally far out.
double axis_limit(const std::vector<Ratio>& ratios) {
  double needed = 1;
  for (const Ratio& row : ratios) {
    // A bar that reaches towards 0 would squeeze all the others.
    needed = std::max({needed, row.ratio + row.noise, 1 / std::max(row.ratio - row.noise, row.ratio / 2)});
  }
  for (const double limit : {1.02, 1.04, 1.1, 1.2, 1.5, 2., 3., 4., 9.}) {
    if (needed <= limit) return limit;
  }
  return 25;
}

// In percent of the axis. What lies beyond it is drawn at its end.
double axis_place(double ratio, double limit) {
  if (!(ratio > 1 / limit)) return 0;
  return std::min(100.0, 50 + 50 * std::log(ratio) / std::log(limit));
}

}  // namespace

std::string ratio_plot(const std::vector<Ratio>& ratios) {
  if (ratios.empty()) return "";
  const double limit = axis_limit(ratios);
  std::string ticks;
  for (const double power : {-1., -0.5, 0., 0.5, 1.}) {
    ticks += fmt::format("<span style=\"left:{}%\">{:.2f}×</span>", 50 + 50 * power, std::pow(limit, power));
  }
  std::string lanes = element("div", "lane", "<div></div>" + element("div", "axis", ticks));
  for (const Ratio& row : ratios) {
    const char* tone = row.status == "FAST" ? "good" : row.status == "SLOW" ? "bad" : "plain";
    // The noise is a fraction of the reference, so the bar touches 1 exactly if the row is SAME.
    const double low = axis_place(row.ratio - row.noise, limit);
    const std::string marks =
        fmt::format(R"(<i class="bar" style="left:{:.2f}%;width:{:.2f}%"></i><i class="dot" style="left:{:.2f}%"></i>)",
                    low, axis_place(row.ratio + row.noise, limit) - low, axis_place(row.ratio, limit));
    const std::string figure = fmt::format("{:.3f}× ± {:.3f} ", row.ratio, row.noise) + pill(tone, row.status);
    lanes += element("div", "lane",
                     element("div", "", text(row.label)) + element("div", fmt::format("track {}", tone), marks) +
                         element("div", "figure", figure)) +
             "\n";
  }
  return element("p", "about", "The new time over the reference's: left is faster. The bar is the noise.") +
         element("div", "chart plot", lanes);
}

}  // namespace bld::report::markup
