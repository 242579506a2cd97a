// `expand` and `eval`, which show what macros become.

#include "base/secrets.hpp"
#include "cli/command.hpp"

namespace bld::cli {
namespace {

int show_expansion(Cli& cli) {
  app::Project& project = cli.project();
  const Plan plan = project.planner().plan({cli.text("package")});
  const Package& package = plan.at(plan.targets.front());
  if (package.system) throw Error::usage(fmt::format("{} is a system package, and has no spec", package.name));
  Strings levels;
  for (const Variant& variant : package.variants) levels.push_back(variant.level);
  const std::string level = cli.level().empty() ? levels[0] : isa::chosen_level(cli.level(), levels);
  const Variant& variant = package.variant_for(level);
  if (variant.level != level) {
    throw Error::usage(fmt::format("{} is not built for {}", package.name, level))
        .hint(fmt::format("'bld plan {}' shows its levels", cli.text("package")));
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

int evaluate_text(Cli& cli) {
  const std::string value = cli.project().planner().evaluate(cli.text("text"), cli.text("--package"));
  if (!cli.has("--package") && has_text(value, "%{") && !has_text(cli.text("text"), "%%"))
    std::fputs("note: a macro is not defined; those of a package need --package PKG\n", stderr);
  cli.answer({{"value", value}}, value + "\n");
  return 0;
}

const Registered kExpand("expand", "Print a package's scripts with their macros expanded",
                         "bld expand ucx --level best", show_expansion,
                         {arg::word("package", "PKG or PKG@VERSION"),
                          arg::option("--level", "L", "The variant; by default the baseline")});
const Registered kEval("eval", "Expand the macros in a text", "bld eval '%{realversion}' --package ucx", evaluate_text,
                       {arg::word("text", "The text"),
                        arg::option("-p,--package", "PKG", "With the macros of this package's spec")});

}  // namespace
}  // namespace bld::cli
