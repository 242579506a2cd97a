#include "audit/audit.hpp"

#include "audit/installed.hpp"
#include "cli/command.hpp"
#include "gpu/kind.hpp"

namespace bld::cli {
namespace {

// In the order of Finding::Severity.
constexpr std::array<std::string_view, 3> kSeverityLabels{"error", "warning", "note"};

std::string findings_text(const AuditReport& report) {
  std::vector<Finding> findings = report.findings;
  // The worst last, where a terminal still shows them.
  std::ranges::stable_sort(findings, [](auto& a, auto& b) { return a.severity > b.severity; });
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("{}: {}\n", kSeverityLabels.at(static_cast<size_t>(finding.severity)), describe(finding));
  }
  return report::printable(text);
}

std::string debug_text(const DebugSizes& sizes) {
  if (sizes.debug == 0) return "none";
  if (sizes.policy == "keep") return fmt::format("{} of {} kept", format_bytes(sizes.debug), format_bytes(sizes.after));
  return fmt::format("{} cut to {}{}", format_bytes(sizes.before), format_bytes(sizes.after),
                     sizes.policy == "split" ? ", " + format_bytes(sizes.split) + " split off" : "");
}

std::string mixing_text(const Mixing& mixing) {
  if (mixing.rule == Mixing::kFree) return "may mix with other levels: " + mixing.why;
  if (mixing.rule == Mixing::kWithheld)
    return (mixing.needs_machine ? "needs another machine: " : "is withheld: ") + mixing.why;
  if (mixing.on_request)
    return "is bound, and runs only with --level: " + mixing.why +
           "\n  hint: add '## MIXES_LEVELS' if no plugin shares those types or templates";
  return "is bound, so its users get one level for the whole process: " + mixing.why +
         "\n  hint: a dependent gets this level with '## VECTORIZE'. If nothing of that crosses to other code, add '## "
         "MIXES_LEVELS' here";
}

struct AuditedLevel {
  std::string level;
  AuditReport report;
  Mixing mixing;
};

// `subject` names the package or the path, for the JSON.
int print_audits(const Cli& cli, Json subject, const std::vector<AuditedLevel>& audits) {
  const bool is_package = subject.contains("package");
  bool ok = true;
  std::string text;
  std::vector<Strings> rows{{"Level", "Audit", "Code files", "Errors", "Warnings", "Let through", "Grade"}};
  if (is_package) append(rows.front(), {"Compiler calls", "Debug information"});
  std::string rules;
  for (const auto& [level, report, mixing] : audits) {
    ok = ok && report.passed();
    subject["variants"].push_back({{"level", level}, {"ok", report.passed()}, {"audit", report}});
    if (!mixing.rule.empty()) {
      subject["variants"].back()["mixing"] = mixing;
      rules += fmt::format("{} {}\n", level, mixing_text(mixing));
    }
    if (!report.findings.empty()) text += (is_package ? level + ":\n" : "") + findings_text(report) + "\n";
    rows.push_back({level, report.passed() ? "passed" : "FAILED", std::to_string(report.code_files)});
    for (size_t severity = 0; severity < kSeverityLabels.size(); ++severity) {
      rows.back().push_back(std::to_string(report.count(static_cast<Finding::Severity>(severity))));
    }
    rows.back().push_back(report.passed() ? report.grade : "-");
    if (is_package) append(rows.back(), {std::to_string(report.compiler_calls), debug_text(report.debug)});
  }
  subject["ok"] = ok;
  cli.answer(std::move(subject), text + report::format_table(rows) + report::printable(rules));
  return ok ? 0 : 1;
}

int audit_given_path(const Cli& cli, const std::string& target) {
  const fs::path path = os::absolute_path(target);
  if (!fs::exists(path)) throw Error::usage(fmt::format("{} does not exist", target));
  if (!fs::is_directory(path) && !fs::is_regular_file(path)) {
    throw Error::usage(fmt::format("{} is neither a file nor a folder", target));
  }
  if (cli.level().empty()) {
    throw Error::usage("a path has no level of its own")
        .hint(fmt::format("name the oldest CPU that must run it: bld audit {} --level LEVEL", shell_quote(target)));
  }
  const std::string level = isa::chosen_level(cli.level(), {});
  Strings archs;
  for (const auto& [key, texts] : cli.options().gpu_archs)
    append(archs, gpu::find_kind(key)->parse_archs(words(join(texts, ","), ", ")));
  const int jobs = cli.options().jobs > 0 ? cli.options().jobs : os::available_cpus();
  return print_audits(cli, {{"path", path}},
                      {{level, audit::audit_path(path, {level, archs, cli.list("--dispatches"), jobs})}});
}

int audit_package(Cli& cli, const std::string& target) {
  if (cli.has("--dispatches")) {
    throw Error::usage("--dispatches is for a path").hint("for a package, write '## DISPATCHES' in its spec");
  }
  const std::string level = cli.level();
  app::Project& project = cli.project();
  std::vector<Manifest> dependencies = app::with_dependencies(project.store(), project.installed(target));
  const Manifest manifest = std::move(dependencies.back());
  dependencies.pop_back();
  const std::string only = isa::chosen_level(level, manifest.levels());

  std::vector<AuditedLevel> audits;
  for (const Artifact& artifact : manifest.variants) {
    if (!only.empty() && artifact.level != only) continue;
    audits.push_back({artifact.level,
                      audit::audit_installed(project.store().root(), manifest, artifact, dependencies,
                                             project.system_of(manifest), project.settings().jobs),
                      &artifact == manifest.variants.data() ? Mixing() : artifact.mixing});
  }
  if (audits.empty()) {
    throw Error::failure(fmt::format("{} is not installed for {}", manifest.name, only))
        .hint("its levels are " + join(manifest.levels(), ", "));
  }
  return print_audits(cli, {{"package", manifest.name}, {"path", project.store().prefix(manifest)}}, audits);
}

// A folder that happens to have a package's name does not hide the package. PKG/HASH has a slash too.
bool names_a_path(const std::string& target, bool has_level) {
  if (target.starts_with('/') || target.starts_with('.')) return true;
  const size_t slash = target.find('/');
  if (slash == std::string::npos) return fs::is_regular_file(target) || (fs::exists(target) && has_level);
  return fs::exists(target) || target.find_first_not_of("0123456789abcdef", slash + 1) != std::string::npos;
}

int show_audit(Cli& cli) {
  const std::string target = cli.text("target");
  return names_a_path(target, cli.has("--level")) ? audit_given_path(cli, target) : audit_package(cli, target);
}

const Registered kAudit("audit", "Show the proof for an installed package, or check any file or folder",
                        "bld audit ucx && bld audit /usr/bin/make --level best", show_audit,
                        {arg::word("target", "PKG, PKG@VERSION, PKG/HASH or a path"),
                         arg::option("--level", "L",
                                     "The level that a path must fit; for a package, only this variant"),
                         arg::repeated("--dispatches", "GLOB", "Files below the path to let through; repeatable")});

}  // namespace
}  // namespace bld::cli
