#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "report/console.hpp"
#include "report/table.hpp"

namespace bld::cli {
namespace {

Strings urls_of(const std::vector<Source>& sources) {
  Strings urls;
  for (const Source& source : sources) urls.push_back(source.url);
  return urls;
}

Json planned_package(const Package& package, const reuse::Decision& decision, const fs::path& prefix) {
  Json variants = Json::array();
  for (size_t i = 0; i < package.variants.size(); ++i) {
    const Variant& variant = package.variants[i];
    variants.push_back({{"level", variant.level},
                        {"key", variant.key},
                        {"flags", variant.flags},
                        {"nvcc_flags", variant.nvcc_flags},
                        {"action", reuse::action_name(decision.variants[i].action)},
                        {"reason", decision.variants[i].reason}});
  }
  return {{"name", package.name},
          {"group", package.group},
          {"version", package.version},
          {"hash", package.hash},
          {"prefix", package.system ? package.system->prefix : prefix},
          {"variants", std::move(variants)},
          {"requires", package.run_requires},
          {"build_requires", package.build_requires},
          {"sources", urls_of(package.sources)},
          {"patches", urls_of(package.patches)},
          {"cuda_archs", package.cuda_archs},
          {"notes", package.notes},
          {"action", reuse::action_name(decision.action)},
          {"needed", decision.needed}};
}

Strings planned_row(const Package& package, const reuse::Decision& decision) {
  Strings levels;
  std::string reason;
  for (size_t i = 0; i < package.variants.size(); ++i) {
    if (decision.variants[i].action != decision.action) continue;
    levels.push_back(package.variants[i].level);
    if (decision.action != reuse::Action::kReuse) reason = decision.variants[i].reason;
  }
  const bool skipped = decision.action == reuse::Action::kBuild && !decision.needed;
  return {package.name,
          package.version,
          package.hash.substr(0, 8),
          skipped ? "skip" : reuse::action_name(decision.action),
          join(levels, ","),
          skipped ? "no build needs it" : reason};
}

int show_plan(Cli& cli, const Strings& targets) {
  app::Project& project = cli.project();
  const Plan plan = project.planner().plan(targets);
  report::Console console(cli.invocation());
  EventStream events;
  events.listen([&](const Event& event) { console.show(event); });
  for (const auto& text : plan.warnings) events.emit(event::Note{"", "", true, text});
  const reuse::Decisions decisions = project.decide_with_caches(plan, events);
  if (cli.json()) {
    Json packages = Json::array();
    for (const Package& package : plan.packages()) {
      packages.push_back(
          planned_package(package, decisions.at(package.name), project.store().root() / plan.directory(package)));
    }
    print_json({{"arch", plan.arch}, {"packages", std::move(packages)}});
    return 0;
  }
  std::vector<Strings> rows{{"Package", "Version", "Hash", "Action", "Levels", "Reason"}};
  std::string notes;
  for (const Package& package : plan.packages()) {
    rows.push_back(planned_row(package, decisions.at(package.name)));
    for (const auto& note : package.notes) notes += package.name + ": " + report::printable(note) + "\n";
  }
  std::fputs(notes.c_str(), stderr);
  print(report::format_table(rows));
  return 0;
}

}  // namespace

void add_plan(Cli& cli) {
  const auto targets = std::make_shared<Strings>();
  cli.command("plan", "Show what a build would do; asks no server but the caches", "bld plan ucx --json",
              [&cli, targets] { return show_plan(cli, *targets); })
      .words("packages", *targets, "PKG or PKG@VERSION");
}

}  // namespace bld::cli
