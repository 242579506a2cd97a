#include "report/summary.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "report/table.hpp"

namespace bld::report {
namespace {

bool arrives(const event::Decided& decided) { return decided.action == "download" || decided.action == "restamp"; }

std::string verdict(const AuditReport& audit) {
  if (!audit.passed()) return "FAILED";
  const int warnings = audit.count(Finding::Severity::kWarning);
  return warnings == 0 ? "passed" : fmt::format("passed, {} warning{}", warnings, warnings == 1 ? "" : "s");
}

}  // namespace

Summary::VariantRow& Summary::row(const std::string& package, const std::string& level) {
  if (!packages_.contains(package)) order_.push_back(package);
  auto& variants = packages_[package].variants;
  if (auto* known = find_by(variants, level, [](const VariantRow& next) { return next.decided.level; })) return *known;
  return variants.emplace_back(VariantRow{{.package = package, .level = level}});
}

void Summary::add(const Event& event) {
  if (const auto* started = event.as<event::RunStarted>()) {
    targets_ = started->targets;
  } else if (const auto* decided = event.as<event::Decided>()) {
    row(decided->package, decided->level).decided = *decided;
  } else if (const auto* ready = event.as<event::VariantReady>()) {
    row(ready->package, ready->level).ready = *ready;
  } else if (const auto* installed = event.as<event::Installed>()) {
    packages_[installed->package].installed = *installed;
  } else if (const auto* failed = event.as<event::Failed>()) {
    failures_.push_back(*failed);
    for (VariantRow& variant : packages_[failed->package].variants) {
      const bool open = variant.decided.action == "build" || (arrives(variant.decided) && !variant.ready);
      variant.failed |= failed->level.empty() ? open : variant.decided.level == failed->level;
    }
  } else if (const auto* finished = event.as<event::RunFinished>()) {
    ok_ = finished->ok;
  }
}

std::string Summary::result(const PackageRows& package, const VariantRow& variant) {
  if (variant.failed) return "failed";
  if (variant.ready && variant.ready->needs_machine()) return "needs another machine";
  if (variant.decided.action == "system") return "system";
  if (variant.decided.action == "reuse") return "reused";
  if (variant.decided.action == "download") return variant.ready ? "downloaded" : "not installed";
  if (variant.decided.action == "restamp") return variant.ready ? "restamped" : "not installed";
  if (package.installed) return "built";
  return variant.ready ? "not installed" : "not built";
}

std::string Summary::cutoff_text() const {
  std::string text;
  for (const auto& name : order_) {
    std::map<std::string, Strings> levels;
    for (const VariantRow& variant : packages_.at(name).variants) {
      const event::Decided& decided = variant.decided;
      if (decided.action == "restamp") levels[decided.reason].push_back(decided.level);
      if (!decided.not_restamped.empty()) levels["not restamped: " + decided.not_restamped].push_back(decided.level);
    }
    for (const auto& [what, names] : levels) {
      const bool all = names.size() == packages_.at(name).variants.size();
      text += fmt::format("{}{} was {}.\n", name, all ? "" : " " + join(names, ", "), printable(what));
    }
  }
  return text;
}

std::string Summary::text(const std::string& invocation) const {
  std::vector<Strings> rows{{"Package", "Version", "Level", "Result", "Audit", "Check", "Grade", "Size", "Time"}};
  bool skipped_check = false;
  bool assumed = false;
  bool missing = false;
  int hits = 0;
  int misses = 0;
  for (const auto& name : order_) {
    const PackageRows& package = packages_.at(name);
    for (const VariantRow& variant : package.variants) {
      const bool builds = variant.decided.action == "build";
      // In a stack of hundreds, the dependencies that were already there would bury the rest.
      const bool is_missing = variant.ready && variant.ready->needs_machine();
      if (!builds && !is_missing && !arrives(variant.decided) && !contains(targets_, name)) continue;
      missing |= is_missing;
      rows.push_back({name, variant.decided.version, variant.decided.level, result(package, variant)});
      if (!variant.ready || is_missing) continue;
      const auto& ready = *variant.ready;
      skipped_check |= ready.check == "skipped";
      assumed |= ready.audit.passed() && ready.audit.grade == grade::kAssumed;
      hits += builds ? ready.audit.cache_hits : 0;
      misses += builds ? ready.audit.cache_misses : 0;
      append(rows.back(), {verdict(ready.audit), ready.check == "none" ? "-" : ready.check,
                           ready.audit.passed() ? ready.audit.grade : "-", format_bytes(ready.size),
                           builds ? format_seconds(ready.seconds) : "-"});
    }
  }
  std::string text = format_table(rows) + cutoff_text();
  if (missing)
    text += "A level that needs another machine is not installed. The same command on a CPU of that level adds it.\n";
  if (skipped_check) text += "A skipped %check is for a level that the build machine cannot run.\n";
  if (assumed)
    text +=
        fmt::format("An assumed grade is neither proved nor tested; '{} audit PKG' says what is open.\n", invocation);
  if (hits > 0) text += fmt::format("Compile cache: {} of {} compiles were hits.\n", hits, hits + misses);
  if (!ok_) return text;

  std::string next;
  for (const auto& name : targets_) {
    const auto package = packages_.find(name);
    if (package == packages_.end() || !package->second.installed) continue;
    const event::Installed& installed = *package->second.installed;
    text += fmt::format("\n{} is installed in {}", name, installed.prefix);
    const std::string word = shell_quote(installed.target);
    next = installed.example.empty() ? fmt::format("eval \"$({} env {})\"", invocation, word)
                                     : fmt::format("{} run {} -- {}", invocation, word, installed.example);
  }
  return next.empty() ? text : text + "\nTry: " + next + "\n";
}

Json Summary::json() const {
  Json packages = Json::array();
  for (const auto& name : order_) {
    const PackageRows& package = packages_.at(name);
    Json variants = Json::array();
    for (const VariantRow& variant : package.variants) {
      Json entry = {{"level", variant.decided.level},
                    {"action", variant.decided.action},
                    {"reason", variant.decided.reason},
                    {"result", result(package, variant)}};
      if (!variant.decided.not_restamped.empty()) entry["not_restamped"] = variant.decided.not_restamped;
      if (const auto& ready = variant.ready; ready && ready->needs_machine()) {
        entry["reason"] = ready->audit.findings.front().message;
      } else if (ready) {
        entry.update(
            {{"audit", ready->audit}, {"check", ready->check}, {"size", ready->size}, {"seconds", ready->seconds}});
      }
      variants.push_back(std::move(entry));
    }
    const event::Decided& first = package.variants.front().decided;
    packages.push_back({{"name", name},
                        {"version", first.version},
                        {"hash", first.hash},
                        {"prefix", package.installed ? Json(package.installed->prefix) : Json()},
                        {"variants", std::move(variants)}});
  }
  Json failures = Json::array();
  for (const event::Failed& failed : failures_) {
    failures.push_back({{"package", failed.package},
                        {"level", failed.level},
                        {"phase", failed.phase},
                        {"message", failed.message},
                        {"log", failed.log}});
  }
  return {{"format", 1}, {"ok", ok_}, {"packages", std::move(packages)}, {"failures", std::move(failures)}};
}

int Summary::exit_status() const {
  if (ok_) return 0;
  return std::ranges::any_of(failures_, &event::Failed::bad_input) ? 2 : 1;
}

}  // namespace bld::report
