#include <fmt/format.h>

#include <functional>
#include <set>
#include "change/outcome.hpp"
#include "report/table.hpp"

// Whatever a spec or a build wrote goes into code, where Markdown, HTML and @mentions do nothing.
namespace bld::change {
namespace {

constexpr size_t kItemsShown = 8;
constexpr size_t kFailuresShown = 10;
constexpr size_t kLongestItem = 200;
constexpr size_t kLongestBlock = 4000;

std::string shortened(const std::string& text, size_t most) {
  if (text.size() <= most) return text;
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xc0) == 0x80) --most;
  return text.substr(0, most) + "...";
}

std::string fence_for(const std::string& text, size_t least) {
  std::string fence(least, '`');
  while (has_text(text, fence)) fence += '`';
  return fence;
}

std::string code_span(const std::string& raw) {
  const std::string text = replace_all(shortened(report::printable(raw), kLongestItem), "\n", " ");
  const std::string fence = fence_for(text, 1);
  const std::string space = fence.size() > 1 || text.empty() ? " " : "";
  return fence + space + text + space + fence;
}

std::string code_block(const std::string& raw) {
  const std::string text(trim(shortened(report::printable(raw), kLongestBlock)));
  const std::string fence = fence_for(text, 3);
  return fmt::format("{0}\n{1}\n{0}\n\n", fence, text);
}

std::string some_spans(const Strings& items) {
  Strings shown;
  for (size_t i = 0; i < std::min(items.size(), kItemsShown); ++i) shown.push_back(code_span(items[i]));
  if (items.size() > kItemsShown) shown.push_back(fmt::format("and {} more", items.size() - kItemsShown));
  return join(shown, ", ");
}

std::string opening_part(const Outcome& outcome) {
  std::string text = fmt::format("{} for {}, on top of {}", outcome.passed() ? "+1" : "-1", outcome.head, outcome.base);
  if (!outcome.with.empty()) text += ", with " + join(outcome.with, ", ");
  if (!outcome.arch.empty()) text += ", for " + code_span(outcome.arch);
  text += "\n\n";
  return text + (outcome.install_command.empty() ? "There is nothing to install.\n\n"
                                                 : "To try it:\n" + code_block(outcome.install_command));
}

struct Tally {
  int jobs = 0;
  int passed = 0;
  int hits = 0;
  int compiles = 0;
  double total = 0;
  double longest = 0;

  void add(const Job& job) {
    ++jobs;
    passed += job.result == "passed" ? 1 : 0;
    hits += job.cache_hits;
    compiles += job.cache_hits + job.cache_misses;
    total += job.seconds;
    longest = std::max(longest, job.seconds);
  }
  const char* icon() const { return passed == jobs ? "🟩" : passed == 0 ? "🟥" : "🟨"; }
  std::string text() const {
    return fmt::format("Pass: {}%/{} | Total: {} | Avg: {} | Max: {}{}", 100 * passed / jobs, jobs,
                       format_seconds(total), format_seconds(total / jobs), format_seconds(longest),
                       compiles == 0 ? "" : fmt::format(" | Hits: {}%/{}", 100 * hits / compiles, compiles));
  }
};

std::string with_presets(const Strings& presets) { return presets.empty() ? "" : " with " + some_spans(presets); }

std::string axis_part(const std::vector<Job>& jobs, const std::string& name,
                      const std::function<std::string(const Job&)>& axis) {
  Strings values;
  std::map<std::string, Tally> tallies;
  Strings failing;
  for (const Job& job : jobs) {
    const std::string value = axis(job);
    if (job.result == "failed") add_unique(failing, value);
    if (value.empty()) continue;
    add_unique(values, value);
    tallies[value].add(job);
  }
  if (values.empty()) return "";
  std::string text = fmt::format("- {}\n", name);
  for (const auto& value : values) {
    const Tally& tally = tallies.at(value);
    const bool holds_all = failing == Strings{value} && tally.jobs < std::ssize(jobs);
    const char* mark = !holds_all ? "" : tally.passed == 0 ? " 🔥 all failures are here" : " 🔍 all failures are here";
    text += fmt::format("  - {} {} {}{}\n", tally.icon(), code_span(value), tally.text(), mark);
  }
  return text;
}

std::string grades_part(const std::vector<Job>& jobs) {
  Strings parts;
  for (const std::string grade : {grade::kProved, grade::kTested, grade::kAssumed}) {
    Strings variants;
    for (const Job& job : jobs) {
      if (job.grade == grade) variants.push_back(job.package + " " + describe_place(job.level, job.presets));
    }
    if (variants.empty()) continue;
    parts.push_back(fmt::format("{} {}{}", variants.size(), grade,
                                grade == grade::kProved ? "" : " (" + some_spans(variants) + ")"));
  }
  return parts.empty() ? "" : "Grades: " + join(parts, ", ") + "\n\n";
}

// The presets that every failure has, where another value of their axis was tested too.
std::string suspects_part(const Outcome& outcome) {
  Strings suspects;
  for (size_t i = 0; i < outcome.matrix.size(); ++i) {
    std::set<std::string> failing;
    for (const Failure& failure : outcome.failures)
      failing.insert(i < failure.presets.size() ? failure.presets[i] : "");
    const auto is_other = [&](const Job& job) { return !failing.contains(job.presets[i]); };
    if (failing.size() == 1 && !failing.contains("") && std::ranges::any_of(outcome.jobs, is_other))
      suspects.push_back(code_span(*failing.begin()));
  }
  return suspects.empty() ? "" : "All failures are with " + join(suspects, " and ") + ".\n\n";
}

std::string weakened_part(const Strings& weakened) {
  std::string text;
  for (const auto& item : weakened) text += "- " + code_span(item) + "\n";
  return text.empty() ? "" : "**The change has weakened its own checks:**\n\n" + text + "\n";
}

std::string effect_part(const Outcome& outcome) {
  Strings changing;
  Strings same;
  for (const Touched& package : outcome.packages) {
    if (package.files == "same") same.push_back(package.name);
    if (package.files == "changed" || package.kind == "added") changing.push_back(package.name);
  }
  if (same.empty()) return "";
  if (same.size() == outcome.packages.size())
    return "The change has no effect on any installed file, apart from the hashes in paths.\n\n";
  return fmt::format("{}The files of {} stay the same, apart from the hashes in paths.\n\n",
                     changing.empty() ? "" : "It really changes " + some_spans(changing) + ". ", some_spans(same));
}

std::string cutoff_part(const std::vector<Job>& jobs) {
  Strings restamped;
  std::map<std::string, Strings> reasons;
  for (const Job& job : jobs) {
    if (job.cutoff.starts_with("restamped"))
      add_unique(restamped, job.package + job.cutoff.substr(job.cutoff.find(' ')));
    if (job.cutoff.starts_with("not ")) add_unique(reasons[job.cutoff.substr(job.cutoff.find(':') + 2)], job.package);
  }
  std::string text = restamped.empty() ? "" : "- Restamped: " + some_spans(restamped) + "\n";
  size_t shown = 0;
  for (const auto& [reason, names] : reasons) {
    if (++shown <= kItemsShown)
      text += fmt::format("- Not restamped: {}, since {}\n", some_spans(names), code_span(reason));
  }
  return text.empty() ? "" : text + "\n";
}

std::string matrix_part(std::vector<Job> jobs, const std::vector<CiSettings::Axis>& matrix) {
  Strings skipped;
  Strings untested;
  for (const Job& job : jobs) {
    if (job.result == "skipped") add_unique(skipped, job.package);
    if (job.result == "not tested") untested.push_back(job.package + " " + describe_place(job.level, job.presets));
  }
  std::erase_if(jobs, [](const Job& job) { return job.result == "skipped" || job.result == "not tested"; });
  Tally all;
  for (const Job& job : jobs) all.add(job);
  std::string text;
  if (!jobs.empty()) {
    std::string presets;
    for (size_t i = 0; i < matrix.size(); ++i)
      presets += axis_part(jobs, code_span(matrix[i].name), [i](const Job& job) { return job.presets[i]; });
    std::string gpus;
    for (const gpu::Kind* kind : gpu::kinds())
      gpus += axis_part(jobs, kind->title, [kind](Job job) { return job.gpus[kind->key]; });
    text = fmt::format("### Builds\n\n{} {}\n\n{}{}{}{}\n", all.icon(), all.text(), presets,
                       axis_part(jobs, "package", &Job::package), axis_part(jobs, "level", &Job::level), gpus);
  }
  text += grades_part(jobs) + cutoff_part(jobs);
  if (!untested.empty())
    text += "Not tested, since the build needs a machine of that level: " + some_spans(untested) + "\n\n";
  return text + (skipped.empty() ? "" : "Not built, after a failure: " + some_spans(skipped) + "\n\n");
}

std::string failures_part(const std::vector<Failure>& failures) {
  std::string text = failures.empty() ? "" : "### Failures\n\n";
  for (size_t i = 0; i < std::min(failures.size(), kFailuresShown); ++i) {
    const Failure& failure = failures[i];
    const std::string who = failure.package.empty() ? "The change" : code_span(failure.package);
    text += fmt::format("{} failed in {}{}\n{}", trim(who + " " + failure.level), failure.phase,
                        with_presets(failure.presets), code_block(failure.message));
    if (!failure.tail.empty()) text += code_block(join(failure.tail, "\n"));
  }
  if (failures.size() <= kFailuresShown) return text;
  return text + fmt::format("report.json has {} more.\n\n", failures.size() - kFailuresShown);
}

std::string packages_part(const Outcome& outcome) {
  if (outcome.packages.empty()) return outcome.passed() ? "No package changes.\n\n" : "";
  std::string text = "### Packages\n\n";
  for (const std::string kind : {"changed", "added", "removed", "affected"}) {
    for (const Touched& package : outcome.packages) {
      if (package.kind != kind) continue;
      const std::string link = package.causes.empty() ? "" : kind == "affected" ? " through " : ": ";
      text += fmt::format("- {} is {}{}{}\n", code_span(package.name), kind, link, some_spans(package.causes));
    }
  }
  return text + "\n";
}

std::string difference_text(const Difference& difference) {
  if (difference.kind == "size" || difference.kind == "memory") {
    return fmt::format("{}: {}", difference.kind == "size" ? "size" : "peak memory of the check",
                       describe_growth(difference.before, difference.after));
  }
  if (difference.kind == "results") return "results: " + code_span(difference.text);
  if (difference.kind == "log") {
    return fmt::format("log lines: {} gone, {} new", difference.removed.size(), difference.added.size());
  }
  Strings parts;
  if (!difference.removed.empty()) parts.push_back(some_spans(difference.removed) + " gone");
  if (!difference.added.empty()) parts.push_back(some_spans(difference.added) + " new");
  return difference.kind + ": " + join(parts, "; ");
}

// What several levels have in common is said once.
std::string differences_part(const Outcome& outcome) {
  std::string text;
  for (const Touched& package : outcome.packages) {
    Strings order;
    std::map<std::string, Strings> levels;
    for (const Difference& difference : outcome.differences) {
      if (difference.package != package.name) continue;
      const std::string line = difference_text(difference);
      add_unique(order, line);
      levels[line].push_back(difference.level + with_presets(difference.presets));
    }
    for (const BenchRow& row : outcome.benchmarks) {
      if (row.package != package.name) continue;
      order.push_back(fmt::format("benchmark {}: {} ({:+.1f}%, noise {:.1f}%)", code_span(row.name), row.status,
                                  100 * row.diff, 100 * row.noise));
      levels[order.back()] = {row.level};
    }
    if (!order.empty()) text += fmt::format("- {}\n", code_span(package.name));
    for (const auto& line : order) text += fmt::format("  - {} at {}\n", line, join(levels[line], ", "));
  }
  return text.empty() ? "" : "### Against the base\n\n" + text + "\n";
}

}  // namespace

std::string write_summary(const Outcome& outcome) {
  std::string text = opening_part(outcome) + weakened_part(outcome.weakened) + suspects_part(outcome) +
                     effect_part(outcome) + matrix_part(outcome.jobs, outcome.matrix) +
                     failures_part(outcome.failures) + packages_part(outcome) + differences_part(outcome);
  if (!outcome.notes.empty()) text += "### Notes\n\n" + code_block(join(outcome.notes, "\n"));
  text.pop_back();
  return text;
}

}  // namespace bld::change
