#include <fmt/format.h>

#include <cmath>
#include <set>

#include "report/html_parts.hpp"

namespace bld::report::markup {
namespace {

// A phase that ends this little after a variant's own was not what the variant waited for.
constexpr double kOwnPhaseLead = 0.05;

struct Span {
  const event::PhaseStarted* phase;
  // Seconds into the run, and places in the stream, which order events of equal time.
  double start;
  double end;
  size_t first;
  size_t last;
  bool failed = false;
  bool critical = false;
};

// A phase that never finished lasts to the end of the stream.
std::vector<Span> spans_of(const std::vector<Event>& events) {
  std::vector<Span> spans;
  std::map<int, size_t> by_id;
  for (size_t i = 0; i < events.size(); ++i) {
    const double time = events[i].time - events.front().time;
    if (const auto* started = events[i].as<event::PhaseStarted>()) {
      by_id[events[i].id] = spans.size();
      spans.push_back({started, time, events.back().time - events.front().time, i, events.size()});
    }
    const auto* finished = events[i].as<event::PhaseFinished>();
    if (finished == nullptr || !by_id.contains(events[i].parent)) continue;
    Span& span = spans[by_id[events[i].parent]];
    span.end = time;
    span.last = i;
    span.failed = !finished->ok;
  }
  return spans;
}

bool is_same_work(const event::PhaseStarted& a, const event::PhaseStarted& b) {
  return a.package == b.package && (a.level == b.level || a.level.empty() || b.level.empty());
}

// From the last phase backwards, each time to the one whose end let it start. That finds a wait for a job slot as
// well as one for a dependency.
std::vector<const Span*> mark_critical_path(std::vector<Span>& spans) {
  // The last to end first. Each step of the path then looks at a few, in a run of any size.
  std::vector<Span*> by_end;
  by_end.reserve(spans.size());
  for (Span& span : spans) by_end.push_back(&span);
  std::ranges::stable_sort(by_end, std::greater<>(), &Span::last);
  auto earlier = by_end.begin();
  std::vector<const Span*> path;
  for (const Span* later = nullptr;;) {
    Span* cause = nullptr;
    std::pair<double, size_t> latest;
    while (later != nullptr && earlier != by_end.end() && (*earlier)->last > later->first) ++earlier;
    for (auto next = earlier; next != by_end.end(); ++next) {
      Span& span = **next;
      if (cause != nullptr && span.end + kOwnPhaseLead < latest.first) break;
      const bool own = later != nullptr && is_same_work(*span.phase, *later->phase);
      const std::pair rank{span.end + (own ? kOwnPhaseLead : 0), span.last};
      if (cause != nullptr && rank <= latest) continue;
      cause = &span;
      latest = rank;
    }
    if (cause == nullptr) return {path.rbegin(), path.rend()};
    cause->critical = true;
    path.push_back(later = cause);
  }
}

std::string phase_class(const std::string& phase) {
  const Strings coloured{"fetch", "prep", "build", "install", "audit", "check"};
  return contains(coloured, phase) ? phase : "other";
}

std::string time_axis(double total) {
  double step = 0.1;
  for (const double next : {0.2, 0.5, 1., 2., 5., 10., 20., 30., 60., 120., 300., 600., 1200., 1800., 3600.}) {
    if (total / step > 8) step = next;
  }
  if (total / step > 8) step *= std::ceil(total / step / 8);
  std::string ticks;
  for (int i = 0; i * step < 0.97 * total; ++i) {
    ticks += fmt::format("<span style=\"left:{:.2f}%\">{}</span>", 100 * i * step / total, format_seconds(i * step));
  }
  return element("div", "lane", "<div></div>" + element("div", "axis", ticks));
}

std::string path_table(const std::vector<const Span*>& path, double total) {
  struct Step {
    std::string variant;
    Strings phases;
    double seconds = 0;
  };
  std::vector<Step> steps;
  for (const Span* span : path) {
    const std::string variant = variant_name(*span->phase);
    if (steps.empty() || steps.back().variant != variant) steps.push_back({variant});
    steps.back().phases.push_back(span->phase->phase);
    steps.back().seconds += span->end - span->start;
  }
  std::vector<Strings> rows;
  for (const Step& step : steps) {
    if (step.seconds < 0.01 * total) continue;
    rows.push_back({text(step.variant), text(join(step.phases, ", ")), format_seconds(step.seconds),
                    fmt::format("{:.0f}%", 100 * step.seconds / total)});
  }
  return table({"Critical path: steps of 1% or more", "Phases", "Time", "Share"}, rows, "path");
}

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

std::string timeline(const std::vector<Event>& events) {
  std::vector<Span> spans = spans_of(events);
  if (spans.empty()) return "";
  const std::vector<const Span*> path = mark_critical_path(spans);
  const double total = std::max(events.back().time - events.front().time, 1e-3);

  // Packages in the order of their builds, since all downloads start at once.
  Strings packages;
  std::set<std::string_view> listed;
  for (const bool downloads : {false, true}) {
    for (const Span& span : spans) {
      const std::string& package = span.phase->package;
      if ((span.phase->phase == "fetch") == downloads && listed.insert(package).second) packages.push_back(package);
    }
  }
  std::map<std::string, std::map<std::string, std::string>> bars;
  for (const Span& span : spans) {
    bars[span.phase->package][span.phase->level] +=
        fmt::format("<i class=\"{}{}{}\" style=\"left:{:.3f}%;width:{:.3f}%\" title=\"{}: {}\"></i>",
                    phase_class(span.phase->phase), span.failed ? " failed" : "", span.critical ? " critical" : "",
                    100 * span.start / total, 100 * (span.end - span.start) / total, text(span.phase->phase),
                    format_seconds(span.end - span.start));
  }
  std::string lanes = time_axis(total);
  for (const auto& package : packages) {
    for (const auto& [level, inner] : bars[package]) {
      const std::string label = text(variant_name(event::PhaseStarted{package, level}));
      lanes +=
          element("div", "lane", element("div", level.empty() ? "" : "level", label) + element("div", "track", inner)) +
          "\n";
    }
  }
  std::string legend;
  for (const std::string name : {"fetch", "prep", "build", "install", "audit", "check", "other", "failed"}) {
    legend += element("span", "", element("i", name, "") + name);
  }
  legend += element("span", "", element("i", "other critical", "") + "critical path");
  return path_table(path, total) + element("div", "legend", legend) + element("div", "chart", lanes);
}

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
