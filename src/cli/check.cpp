#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "app/check.hpp"
#include "cli/command.hpp"
#include "isa/cpu.hpp"
#include "isa/level.hpp"
#include "report/table.hpp"

namespace bld::cli {
namespace {

struct CheckArguments {
  Strings targets;
  std::string level;
};

int check_packages(Cli& cli, const CheckArguments& arguments) {
  isa::chosen_level(arguments.level, {});
  app::Project& project = cli.project();
  std::vector<std::pair<Plan, Manifest>> packages;
  for (const auto& target : arguments.targets) {
    if (has_text(target, "/")) throw Error::usage("'check' takes %check from the spec, so it needs PKG or PKG@VERSION");
  }
  const std::vector<Manifest> manifests = project.installed(arguments.targets);
  for (size_t i = 0; i < manifests.size(); ++i) {
    const Manifest& manifest = manifests[i];
    Plan plan = project.planner().plan({arguments.targets[i]});
    if (plan.at(manifest.name).hash != manifest.hash) plan = project.planner().plan(arguments.targets);
    packages.emplace_back(std::move(plan), manifest);
    const std::string only = isa::chosen_level(arguments.level, manifest.levels());
    if (!only.empty() && manifest.find(only) == nullptr)
      throw Error::failure(fmt::format("{} is not installed for {}", manifest.name, only)).hint("see 'bld list'");
  }

  bool ok = true;
  std::string text;
  std::vector<Strings> rows{{"Package", "Level", "Check", "CPU"}};
  Json checks = Json::array();
  for (const auto& [plan, manifest] : packages) {
    for (const Artifact& artifact : manifest.variants) {
      if (!arguments.level.empty() && artifact.level != isa::chosen_level(arguments.level, manifest.levels())) continue;
      fmt::print(stderr, "{} {}: check\n", manifest.name, artifact.level);
      const auto [package, level, result, cpu, message] = app::check_installed(project, plan, manifest, artifact);
      ok = ok && result != "failed";
      if (!message.empty())
        text += fmt::format("{}: {} {}: {}\n", result == "failed" ? "error" : "note", package, level, message);
      rows.push_back({package, level, result, result == "not run" ? "-" : cpu});
      checks.push_back(
          {{"package", package}, {"level", level}, {"result", result}, {"cpu", cpu}, {"message", message}});
    }
  }
  cli.answer({{"ok", ok}, {"checks", std::move(checks)}}, report::printable(text) + report::format_table(rows));
  return ok ? 0 : 1;
}

}  // namespace

void add_check(Cli& cli) {
  const auto arguments = std::make_shared<CheckArguments>();
  cli.command("check", "Run %check of installed variants, each on the oldest CPU of its level",
              "bld check ucx --level x86-64-v2", [&cli, arguments] { return check_packages(cli, *arguments); })
      .words("packages", arguments->targets, "PKG or PKG@VERSION")
      .option("--level", arguments->level, "L", "Only this variant");
}

}  // namespace bld::cli
