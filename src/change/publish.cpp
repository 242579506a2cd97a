#include "change/trial.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "app/sharing.hpp"
#include "base/secrets.hpp"
#include "report/html.hpp"

namespace bld::change {
namespace {

constexpr size_t kItemsOnPage = 200;

void write_installer(Outcome& outcome, Side* change, const fs::path& out, const std::string& url) {
  Strings targets;
  for (const Touched& package : change != nullptr ? outcome.packages : std::vector<Touched>{}) {
    if (const Manifest* manifest = change->installed(package.name))
      targets.push_back(package.name + "/" + manifest->hash);
  }
  try {
    if (!targets.empty()) {
      app::Goods goods(targets);
      goods.over = change->settings().ci.over;
      append(outcome.notes,
             app::export_bundle(change->project(), goods, out, url, !change->settings().sandbox).warnings);
      const std::string script = url.substr(0, url.find_last_not_of('/') + 1) + "/install.sh";
      outcome.install_command = url.empty() ? shell_join({out / "install.sh", "dev-area"})
                                            : fmt::format("curl -fsSL {} | sh -s dev-area", shell_quote(script));
      return;
    }
  } catch (const Error& error) {
    outcome.failures.push_back({"", "", "export", error.render()});
  }
  exports::write_empty_bundle(out, "This test has no package to install. See summary.md.");
}

std::string first_items(Strings items) {
  if (items.size() > kItemsOnPage) {
    items.resize(kItemsOnPage);
    items.emplace_back("(report.json has the rest)");
  }
  return join(items, "\n");
}

std::string write_page(const Outcome& outcome, const std::vector<Event>& events) {
  report::Section failures{"Why it is -1", {"Package", "Level", "Phase", "Cause"}};
  for (const Failure& failure : outcome.failures) {
    failures.rows.push_back(
        {failure.package, describe_place(failure.level, failure.presets), failure.phase, failure.message});
  }
  report::Section packages{"Packages", {"Package", "Is", "Cause", "Files"}};
  for (const Touched& package : outcome.packages) {
    packages.rows.push_back({package.name, package.kind, join(package.causes, ", "), package.files});
  }
  report::Section differences{"Against the base", {"Package", "Level", "What", "Base", "Change"}};
  for (const Difference& next : outcome.differences) {
    const bool in_bytes = next.before + next.after > 0;
    differences.rows.push_back({next.package, describe_place(next.level, next.presets),
                                next.kind + (next.text.empty() ? "" : ": " + next.text),
                                in_bytes ? format_bytes(next.before) : first_items(next.removed),
                                in_bytes ? format_bytes(next.after) : first_items(next.added)});
  }
  report::Section weakened{"Weakened checks"};
  for (const auto& item : outcome.weakened) weakened.rows.push_back({item});
  report::Section notes{"Notes"};
  if (!outcome.install_command.empty()) notes.rows.push_back({"To try it: " + outcome.install_command});
  for (const auto& note : outcome.notes) notes.rows.push_back({note});
  std::vector<report::Ratio> ratios;
  ratios.reserve(outcome.benchmarks.size());
  for (const BenchRow& row : outcome.benchmarks) {
    ratios.push_back({join({row.package, row.level, row.name}, " "), 1 + row.diff, row.noise, row.status});
  }
  const std::string title = fmt::format("{} for {}", outcome.passed() ? "+1" : "-1", outcome.head.substr(0, 12));
  return report::html(title, events, ratios, {failures, weakened, packages, differences, notes});
}

}  // namespace

void clear_results(const Request& request) {
  const fs::path out = request.out;
  exports::check_bundle_place(out, request.url);
  std::error_code failure;
  fs::create_directories(out, failure);
  if (failure) throw Error::usage(fmt::format("--out: cannot make {}: {}", out.string(), failure.message()));
  for (const char* name : {"summary.md", "report.json", "junit.xml", "report.html"}) fs::remove(out / name);
}

void publish(Outcome& outcome, Side* change, const std::vector<Event>& events, const Request& request) {
  const fs::path out = os::absolute_path(request.out);
  write_installer(outcome, change, out, request.url);
  for (Failure& failure : outcome.failures) failure.message = without_secrets(failure.message);
  for (std::string& note : outcome.notes) note = without_secrets(note);
  os::write_file(out / "report.html", write_page(outcome, events));
  os::write_file(out / "junit.xml", write_junit(outcome));
  os::write_file(out / "report.json", dump_json(outcome_json(outcome)));
  os::write_file(out / "summary.md", write_summary(outcome));
}

}  // namespace bld::change
