#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "app/check.hpp"
#include "cli/command.hpp"
#include "isa/level.hpp"
#include "report/table.hpp"

namespace bld::cli {
namespace {

struct CheckArguments {
  Strings targets;
  std::string level;
};

int check_packages(Cli& cli, const CheckArguments& arguments) {
  const std::string only(arguments.level.empty() ? "" : parse_level(arguments.level).name);
  app::Project& project = cli.project();
  std::vector<std::pair<Plan, Manifest>> packages;
  for (const auto& target : arguments.targets) {
    if (has_text(target, "/")) throw Error::usage("'check' takes %check from the spec, so it needs PKG or PKG@VERSION");
    const Manifest& manifest =
        packages.emplace_back(project.planner().plan({target}), project.installed(target)).second;
    if (!only.empty() && manifest.find(only) == nullptr)
      throw Error::failure(fmt::format("{} is not installed for {}", manifest.name, only)).hint("see 'bld list'");
  }

  bool ok = true;
  std::string text;
  std::vector<Strings> rows{{"Package", "Level", "Check", "CPU"}};
  Json checks = Json::array();
  for (const auto& [plan, manifest] : packages) {
    for (const Artifact& artifact : manifest.variants) {
      if (!only.empty() && artifact.level != only) continue;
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
