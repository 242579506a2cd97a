#include "lint/lint.hpp"
#include "cli/command.hpp"
#include "fetch/download_cache.hpp"
#include "fetch/url.hpp"

namespace bld::cli {
namespace {

Strings ignored_rules(const Strings& given) {
  Strings rules = words(join(given, ","), ", ");
  for (const auto& rule : rules) {
    if (contains(lint::warning_rules(), rule)) continue;
    throw Error::usage(fmt::format("no warning has the rule '{}'", rule))
        .hint("the rules are " + join(lint::warning_rules(), ", "));
  }
  return rules;
}

std::string problem_text(const lint::Problem& problem) {
  std::string text = problem.detail.render();
  if (!problem.is_error()) {
    constexpr std::string_view kLabel = "error";
    text.replace(text.find(kLabel, problem.detail.place().str().size()), kLabel.size(),
                 fmt::format("warning [{}]", problem.rule));
  }
  return report::printable(text);
}

Json problem_json(const lint::Problem& problem) {
  const Place& place = problem.detail.place();
  return {{"rule", problem.rule},         {"severity", problem.is_error() ? "error" : "warning"},
          {"file", place.file},           {"line", place.line},
          {"column", place.column},       {"message", problem.detail.what()},
          {"text", problem_text(problem)}};
}

int lint_specs(Cli& cli) {
  const Strings ignored = ignored_rules(cli.list("--ignore"));
  app::Project& project = cli.project();
  // The pin of a first download does not count: it holds on this machine only.
  const fetch::Pins pins = fetch::read_pins(project.settings().lock_file);
  std::vector<lint::Problem> problems =
      lint::find_problems(project.planner(), cli.list("packages"),
                          [&](const Source& source) { return pins.contains(fetch::public_url(source.url)); });
  std::erase_if(problems, [&](const lint::Problem& problem) { return contains(ignored, problem.rule); });
  const auto errors = std::ranges::count_if(problems, std::mem_fn(&lint::Problem::is_error));
  const auto warnings = std::ssize(problems) - errors;

  Json list = Json::array();
  std::string text;
  for (const lint::Problem& problem : problems) {
    list.push_back(problem_json(problem));
    text += problem_text(problem) + "\n";
  }
  text += fmt::format("{} error{}, {} warning{}\n", errors, errors == 1 ? "" : "s", warnings, warnings == 1 ? "" : "s");
  cli.answer({{"ok", problems.empty()}, {"problems", std::move(list)}}, text);
  return errors > 0 ? 2 : warnings > 0 ? 1 : 0;
}

const Registered kLint("lint", "Show all problems of the specs", "bld lint ucx --ignore bare-sed", lint_specs,
                       {arg::words("packages", "PKG or PKG@VERSION; by default every spec", Need::kOptional),
                        arg::repeated("--ignore", "RULE", "Leave out the warnings of this rule; repeatable")});

}  // namespace
}  // namespace bld::cli
