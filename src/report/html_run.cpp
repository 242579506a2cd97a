// What a run did: the overview, the matrix, failures, findings and notes. The first two are made from the same
// view as `bld build --json`, so that they cannot disagree with it.

#include <fmt/format.h>

#include <array>
#include <ctime>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "isa/level.hpp"
#include "report/html_parts.hpp"
#include "report/summary.hpp"

namespace bld::report::markup {
namespace {

using Severity = Finding::Severity;

std::string utc(double time) {
  const auto whole = static_cast<std::time_t>(time);
  std::tm parts{};
  std::array<char, 64> stamp{};
  if (gmtime_r(&whole, &parts) != nullptr) std::strftime(stamp.data(), stamp.size(), "%Y-%m-%d %H:%M UTC", &parts);
  return stamp.data();
}

std::string tile(const std::string& figure, const std::string& caption) {
  return element("div", "tile", element("b", "", text(figure)) + text(caption));
}

std::string run_verdict(const std::vector<Event>& events) {
  const auto* finished = events.back().as<event::RunFinished>();
  if (finished == nullptr) return pill("warn", "unfinished");
  if (finished->interrupted) return pill("warn", "interrupted");
  return finished->ok ? pill("good", "passed") : pill("bad", "failed");
}

std::string matrix_cell(const Json& variant) {
  const std::string result = variant["result"];
  const char* tone = result == "failed" ? "bad" : result.starts_with("not ") ? "warn" : "good";
  Strings facts;
  std::string warning;
  if (variant.contains("audit")) {
    if (variant["action"] == "build") facts.push_back(format_seconds(variant["seconds"]));
    facts.push_back(format_bytes(variant["size"]));
    if (variant["check"] != "none") facts.push_back("check " + variant["check"].get<std::string>());
    const int count = variant["audit"].get<AuditReport>().count(Severity::kWarning);
    if (count > 0) warning = " " + pill("warn", fmt::format("{} warning{}", count, count == 1 ? "" : "s"));
  }
  return fmt::format("<span title=\"{}\">{}</span>{}{}", text(variant["reason"].get<std::string>()),
                     pill(result == "reused" ? "plain" : tone, result), warning,
                     element("small", "", text(join(facts, " · "))));
}

// From the baseline up. Saved events may name a level that this bld does not know.
Strings matrix_levels(const std::vector<Event>& events) {
  Strings levels;
  for (const Event& event : events) {
    const auto* decided = event.as<event::Decided>();
    if (decided != nullptr && !decided->level.empty()) add_unique(levels, decided->level);
  }
  try {
    return parse_levels(levels);
  } catch (const Error&) {
    return levels;
  }
}

std::string folded(const std::string& caption, const std::string& inner) {
  return inner.empty() ? "" : element("details", "", element("summary", "", text(caption)) + inner);
}

}  // namespace

std::string overview(const std::vector<Event>& events) {
  if (events.empty()) return "";
  std::string about = run_verdict(events) + " " + utc(events.front().time);
  if (const auto* started = events.front().as<event::RunStarted>()) {
    about += text(fmt::format(" · -j{} · {}", started->jobs, started->root));
  }
  std::map<std::string, int> results;
  int hits = 0;
  int compiles = 0;
  const Json summary = Summary(events).json();
  for (const Json& package : summary["packages"]) {
    for (const Json& variant : package["variants"]) {
      if (variant["result"] != "system") ++results[variant["result"].get<std::string>()];
      if (variant["action"] != "build" || !variant.contains("audit")) continue;
      const auto audit = variant["audit"].get<AuditReport>();
      hits += audit.cache_hits;
      compiles += audit.cache_hits + audit.cache_misses;
    }
  }
  std::string tiles;
  for (const auto& [result, count] : results) {
    tiles += tile(std::to_string(count), (count == 1 ? "variant " : "variants ") + result);
  }
  tiles += tile(format_seconds(events.back().time - events.front().time), "from start to end");
  if (compiles > 0)
    tiles += tile(fmt::format("{}%", 100L * hits / compiles), fmt::format("of {} compiles cached", compiles));
  return element("p", "about", about) + element("div", "tiles", tiles);
}

std::string matrix(const std::vector<Event>& events) {
  if (events.empty()) return "";
  const auto* started = events.front().as<event::RunStarted>();
  const Strings levels = matrix_levels(events);
  Strings columns{"Package"};
  for (const auto& level : levels) columns.push_back(text(level));

  std::vector<Strings> shown;
  std::vector<Strings> rest;
  const Json summary = Summary(events).json();
  for (const Json& package : summary["packages"]) {
    const std::string name = package["name"];
    Strings row(std::max<size_t>(columns.size(), 2));
    row[0] = element("b", "", text(name)) + element("small", "", text(package["version"].get<std::string>()));
    bool matters = started != nullptr && contains(started->targets, name);
    for (const Json& variant : package["variants"]) {
      const auto level = std::find(levels.begin(), levels.end(), variant["level"].get<std::string>());
      row[level == levels.end() ? 1 : static_cast<size_t>(level - levels.begin()) + 1] = matrix_cell(variant);
      matters |= variant["result"] != "reused" && variant["result"] != "system";
    }
    (matters ? shown : rest).push_back(std::move(row));
  }
  std::stable_partition(shown.begin(), shown.end(),
                        [](const Strings& row) { return has_text(join(row, ""), pill("bad", "failed")); });
  return table(columns, shown, "matrix") +
         folded(fmt::format("Already there, in the root or on the host: {}", rest.size()),
                table(columns, rest, "matrix"));
}

std::string failures(const std::vector<Event>& events) {
  std::string all;
  for (const Event& event : events) {
    const auto* failed = event.as<event::Failed>();
    if (failed == nullptr) continue;
    std::string inner = element("h3", "", text(variant_name(*failed) + " failed in " + failed->phase));
    inner += element("pre", "message", text(trim(failed->message)));
    if (!failed->tail.empty()) inner += element("pre", "log", text(join(failed->tail, "\n")));
    if (!failed->log.empty()) inner += element("small", "", text("The whole log: " + failed->log));
    all += element("article", "", inner) + "\n";
  }
  return all;
}

std::string findings(const std::vector<Event>& events) {
  std::map<std::string, const AuditReport*> audits;
  for (const Event& event : events) {
    if (const auto* ready = event.as<event::VariantReady>()) {
      audits[variant_name(*ready)] = &ready->audit;
    }
  }
  if (audits.empty()) return "";
  std::map<Severity, std::vector<Strings>> rows;
  long files = 0;
  long calls = 0;
  for (const auto& [variant, audit] : audits) {
    files += audit->code_files;
    calls += audit->compiler_calls;
    for (const Finding& finding : audit->findings) {
      const std::string mark = finding.severity == Severity::kError     ? pill("bad", "error")
                               : finding.severity == Severity::kWarning ? pill("warn", "warning")
                                                                        : pill("plain", "allowed");
      rows[finding.severity].push_back(
          {mark, text(variant), text(finding.check), element("code", "", text(finding.file)), text(finding.message)});
    }
  }
  const Strings columns{"Severity", "Variant", "Check", "File", "Finding"};
  const std::string scope =
      fmt::format("Errors: {}. Warnings: {}. Variants: {}, with {} code files and {} compiler calls.",
                  rows[Severity::kError].size(), rows[Severity::kWarning].size(), audits.size(), files, calls);
  append(rows[Severity::kError], rows[Severity::kWarning]);
  return element("p", "about", scope) + table(columns, rows[Severity::kError], "lines findings") +
         folded(fmt::format("Allowed: {}", rows[Severity::kAllowed].size()),
                table(columns, rows[Severity::kAllowed], "lines findings"));
}

std::string notes(const std::vector<Event>& events) {
  std::vector<Strings> rows;
  for (const Event& event : events) {
    const auto* note = event.as<event::Note>();
    if (note == nullptr) continue;
    rows.push_back(
        {note->warning ? pill("warn", "warning") : pill("plain", "note"), text(variant_name(*note)), text(note->text)});
  }
  return table({}, rows, "lines findings");
}

}  // namespace bld::report::markup
