#include "app/check.hpp"
#include "cli/command.hpp"
#include "report/console.hpp"

namespace bld::cli {
namespace {

int check_packages(Cli& cli) {
  const std::string wanted = cli.level();
  const Strings& targets = cli.list("packages");
  app::Project& project = cli.project();
  if (has_text(join(targets, " "), "/"))
    throw Error::usage("'check' takes %check from the spec, so it needs PKG or PKG@VERSION");
  const std::vector<Manifest> manifests = project.installed(targets);
  std::vector<Plan> plans;
  std::vector<std::pair<size_t, const Artifact*>> variants;  // each with the index of its package
  for (size_t i = 0; i < manifests.size(); ++i) {
    const Manifest& manifest = manifests[i];
    Plan& plan = plans.emplace_back(project.planner().plan({targets[i]}));
    if (plan.at(manifest.name).hash != manifest.hash) plan = project.planner().plan(targets);
    const std::string only = isa::chosen_level(wanted, manifest.levels());
    if (!only.empty() && manifest.find(only) == nullptr)
      throw Error::failure(fmt::format("{} is not installed for {}", manifest.name, only)).hint("see 'bld list'");
    for (const Artifact& artifact : manifest.variants) {
      if (only.empty() || artifact.level == only) variants.emplace_back(i, &artifact);
    }
  }

  bool ok = true;
  std::string text;
  std::vector<Strings> rows{{"Package", "Level", "Check", "CPU"}};
  Json checks = Json::array();
  report::Console console(variants.size());
  for (const auto& [i, artifact] : variants) {
    const std::string& package = manifests[i].name;
    const std::string& level = artifact->level;
    const report::Console::Step step(console, {package, level, "check"});
    const auto [result, cpu, message] = app::check_installed(project, plans[i], manifests[i], *artifact);
    ok = ok && result != "failed";
    if (!message.empty())
      text += fmt::format("{}: {} {}: {}\n", result == "failed" ? "error" : "note", package, level, message);
    rows.push_back({package, level, result, result == "not run" ? "-" : cpu});
    checks.push_back({{"package", package}, {"level", level}, {"result", result}, {"cpu", cpu}, {"message", message}});
  }
  cli.answer({{"ok", ok}, {"checks", std::move(checks)}}, report::printable(text) + report::format_table(rows));
  return ok ? 0 : 1;
}

const Registered kCheck("check", "Run %check of installed variants, each on the oldest CPU of its level",
                        "bld check ucx --level best", check_packages,
                        {arg::words("packages", "PKG or PKG@VERSION"),
                         arg::option("--level", "L", "Only this variant")});

}  // namespace
}  // namespace bld::cli
