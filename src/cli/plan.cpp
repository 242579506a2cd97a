#include "cli/command.hpp"
#include "report/console.hpp"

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
                        {"action", reuse::action_name(decision.variants[i].action)},
                        {"reason", decision.variants[i].reason}});
    for (const gpu::Kind* kind : gpu::kinds()) {
      const Strings archs = kind->own(package.gpu_archs);
      variants.back()[kind->compiler + "_flags"] = contains(package.implicit_requires, kind->key)
                                                       ? kind->variables(variant.flags, archs, {})[kind->flags_variable]
                                                       : "";
    }
  }
  Json json{{"name", package.name},
            {"group", package.group},
            {"version", package.version},
            {"hash", package.hash},
            {"prefix", package.system ? package.system->prefix : prefix},
            {"variants", std::move(variants)},
            {"requires", package.run_requires},
            {"build_requires", package.build_requires},
            {"sources", urls_of(package.sources)},
            {"patches", urls_of(package.patches)},
            {"notes", package.notes},
            {"action", reuse::action_name(decision.action)},
            {"needed", decision.needed}};
  for (const gpu::Kind* kind : gpu::kinds()) json[kind->list_key()] = kind->own(package.gpu_archs);
  return json;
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

int show_plan(Cli& cli) {
  const app::SiteStack stack = cli.stack(cli.list("packages"));
  Json json{{"packages", Json::array()}};
  std::string text;
  for (const app::StackPart& part : stack.parts()) {
    app::Project& project = *part.project;
    const Plan plan = project.planner().plan(part.targets);
    report::Console console(project.command());
    EventStream events;
    events.listen([&](const Event& event) { console.show(event); });
    for (const auto& warning : plan.warnings) events.emit(event::Note{"", "", true, warning});
    const reuse::Decisions decisions = project.decide(plan, &events);
    json.emplace("arch", plan.arch);
    std::vector<Strings> rows{{"Package", "Version", "Hash", "Action", "Levels", "Reason"}};
    for (const Package& package : plan.packages()) {
      const reuse::Decision& decision = decisions.at(package.name);
      if (cli.json()) {
        json["packages"].push_back(
            planned_package(package, decision, project.store().root() / plan.directory(package)));
        json["packages"].back()["presets"] = project.settings().presets;
        continue;
      }
      rows.push_back(planned_row(package, decision));
      for (const auto& note : package.notes)
        std::fputs((package.name + ": " + report::printable(note) + "\n").c_str(), stderr);
    }
    if (stack.parts().size() > 1) text += (text.empty() ? "" : "\n") + part.title() + ":\n";
    text += report::format_table(rows);
  }
  cli.answer(std::move(json), text);
  return 0;
}

const Registered kPlan("plan", "Show what a build would do; asks no server but the caches", "bld plan ucx --json",
                       show_plan,
                       {arg::words("packages", "PKG or PKG@VERSION; by default the stack", Need::kOptional)});

}  // namespace
}  // namespace bld::cli
