#include "app/results.hpp"

#include "cli/command.hpp"

namespace bld::cli {
namespace {

int show_results(Cli& cli) {
  const Manifest manifest = cli.project().hold(cli.project().installed(cli.text("package")));
  bool ok = true;
  std::vector<Strings> rows{{"Level", "Result", "Values", "Differences", "Worst", "Causes"}};
  std::string text;
  Json levels = Json::array();
  for (const app::LevelResult& level : app::compare_levels(cli.project(), manifest)) {
    ok = ok && level.ok();
    const results::Comparison& found = level.comparison;
    rows.push_back({level.level, level.result + (level.emulated ? " (emulated)" : "")});
    if (level.result != "not run" && level.result != "failed") {
      append(rows.back(), {std::to_string(found.values), std::to_string(found.differences),
                           found.differences > 0 ? fmt::format("{:.2g}", found.worst) : "-",
                           level.causes.empty() ? "-" : join(level.causes, ", ")});
    }
    if (!found.first.empty() || !level.notes.empty()) text += fmt::format("\n{}:\n", level.level);
    Json first = Json::array();
    for (const results::Mismatch& place : found.first) {
      text += fmt::format("  line {}: '{}' at the baseline, and '{}' {}\n", place.line, place.expected, place.found,
                          rows.size() == 2 ? "in its second run" : "here");
      first.push_back({{"line", place.line}, {"baseline", place.expected}, {"value", place.found}});
    }
    for (const auto& note : level.notes) text += "  " + replace_all(note, "\n", "\n  ") + "\n";
    levels.push_back({{"level", level.level},
                      {"result", level.result},
                      {"emulated", level.emulated},
                      {"values", found.values},
                      {"differences", found.differences},
                      {"worst", found.worst},
                      {"first", std::move(first)},
                      {"causes", level.causes},
                      {"notes", level.notes},
                      {"runs", level.runs}});
  }
  cli.answer({{"ok", ok}, {"package", manifest.name}, {"levels", std::move(levels)}},
             report::format_table(rows) + report::printable(text));
  return ok ? 0 : 1;
}

const Registered kResults("results", "Run ## RESULTS at each level, compare with the baseline, and name the causes",
                          "bld results fftw", show_results, {arg::word("package", "PKG, PKG@VERSION or PKG/HASH")});

}  // namespace
}  // namespace bld::cli
