#include "bot/setup.hpp"
#include "cli/command.hpp"
#include "os/interrupt.hpp"

namespace bld::cli {
namespace {

struct BotArguments {
  bot::Given given;
  Strings packages;
};

void say_as_bot(const std::string& text) { std::fputs((text + "\n").c_str(), stderr); }

// Returns the exit status.
int show_standings(const Cli& cli, const std::vector<bot::Standing>& standings) {
  Json pulls = Json::array();
  int status = 0;
  for (const auto& pull : standings) {
    pulls.push_back({{"number", pull.number}, {"head", pull.head}, {"labels", pull.labels}, {"error", pull.error}});
    if (!pull.error.empty()) {
      say_as_bot(fmt::format("#{}: {}", pull.number, pull.error));
      status = 1;
    } else if (!cli.json()) {
      print(fmt::format("#{} {:.12} {}\n", pull.number, pull.head,
                        pull.labels.empty() ? "closed" : join(pull.labels, " ")));
    }
  }
  if (cli.json()) print_json({{"pulls", pulls}});
  return status;
}

int run_bot(Cli& cli, const BotArguments& arguments) {
  const bot::Site site =
      bot::checked_site({cli.project().settings(), cli.options(), cli.project().installation(), arguments.packages});
  const std::optional<bot::Duty> duty = bot::read_duty(arguments.given, site);
  if (!duty) return show_standings(cli, {});
  bot::Service service(site, *duty, say_as_bot);
  if (!arguments.given.poll) return show_standings(cli, service.round());
  for (std::vector<bot::Standing> shown;; os::pause_for(duty->interval)) {
    try {
      const std::vector<bot::Standing> standings = service.round();
      if (std::exchange(shown, standings) != standings) show_standings(cli, standings);
    } catch (const Error& error) {
      std::fputs(error.render().c_str(), stderr);
    }
  }
}

}  // namespace

void add_ci_bot(Cli& cli) {
  const auto arguments = std::make_shared<BotArguments>();
  bot::Given& given = arguments->given;
  cli.command("ci bot", "Answer 'please test' and keep the labels of pull requests, on GitHub or Gitea",
              "bld ci bot --poll --api https://git.example.org/api/v1 --repo team/specs --token-file ~/bot.token",
              [&cli, arguments] { return run_bot(cli, *arguments); })
      .words("packages", arguments->packages, "What 'ci run' plans", Need::kOptional)
      .option("--api", given.api, "URL", "The forge's API; by default $GITHUB_API_URL")
      .option("--repo", given.repository, "OWNER/NAME", "By default $GITHUB_REPOSITORY")
      .option("--forge", given.forge, "github|gitea", "By default Gitea if the API ends in /api/v1")
      .option("--token-file", given.token_file, "FILE", "Holds the token; by default it is $BLD_FORGE_TOKEN")
      .option("--login", given.login, "NAME", "Whose token it is, as NAME[bot] for a GitHub App")
      .option("--event", given.event, "FILE", "Serve this event's pull request; by default $GITHUB_EVENT_PATH")
      .number("--pr", given.pull, 1, 999999999, "Serve this pull request; without it or an event, every open one")
      .flag("--poll", given.poll, "Go on until stopped")
      .number("--interval", given.interval, 0.1, 86400.0, "Seconds between looks, also during a test; by default 30")
      .number("--timeout", given.timeout, 0.1, 1e7, "Seconds that a test may take; by default 6 hours");
}

}  // namespace bld::cli
