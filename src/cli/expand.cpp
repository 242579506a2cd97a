#include "base/secrets.hpp"
#include "cli/command.hpp"
#include "isa/cpu.hpp"
#include "isa/level.hpp"

namespace bld::cli {
namespace {

struct ExpandArguments {
  std::string target;
  std::string level;
};

int show_expansion(Cli& cli, const ExpandArguments& arguments) {
  app::Project& project = cli.project();
  const Plan plan = project.planner().plan({arguments.target});
  const Package& package = plan.at(plan.targets.front());
  if (package.system) throw Error::usage(fmt::format("{} is a system package, and has no spec", package.name));
  Strings levels;
  for (const Variant& variant : package.variants) levels.push_back(variant.level);
  const std::string level = arguments.level.empty() ? levels[0] : isa::chosen_level(arguments.level, levels);
  const Variant& variant = package.variant_for(level);
  if (variant.level != level) {
    throw Error::usage(fmt::format("{} is not built for {}", package.name, level))
        .hint(fmt::format("'bld plan {}' shows its levels", arguments.target));
  }
  const Recipe recipe = project.expand(plan, package, variant);

  std::string text = fmt::format("# {} {} for {}\n# CFLAGS={}\n", package.name, package.version, level, variant.flags);
  Json env = Json::array();
  for (const EnvStep& step : recipe.env) {
    env.push_back({{"verb", step.verb}, {"variable", step.variable}, {"value", step.value}});
    text += fmt::format("## INITENV {} {} {}\n", step.verb, step.variable, step.value);
  }
  Json sections = Json::object();
  for (const auto& [name, script] : {std::pair{"prep", &recipe.prep},
                                     {"build", &recipe.build},
                                     {"install", &recipe.install},
                                     {"post", &recipe.post},
                                     {"check", &recipe.check}}) {
    sections[name] = *script;
    if (!script->empty()) text += fmt::format("\n%{}\n{}\n", name, trim(*script));
  }
  cli.answer(
      {{"name", package.name}, {"level", variant.level}, {"env", std::move(env)}, {"sections", std::move(sections)}},
      without_secrets(text));
  return 0;
}

}  // namespace

void add_expand(Cli& cli) {
  const auto arguments = std::make_shared<ExpandArguments>();
  auto command =
      cli.command("expand", "Print a package's scripts with their macros expanded", "bld expand ucx --level x86-64-v3",
                  [&cli, arguments] { return show_expansion(cli, *arguments); });
  command.word("package", arguments->target, "PKG or PKG@VERSION");
  command.option("--level", arguments->level, "L", "The variant; by default the baseline");
}

}  // namespace bld::cli
