#include "bot/service.hpp"
#include "cli/command.hpp"
#include "os/interrupt.hpp"

namespace bld::cli {
namespace {

void say_as_bot(const std::string& text) { std::fputs((text + "\n").c_str(), stderr); }

// Returns the exit status.
int show_standings(const Cli& cli, const std::vector<bot::Standing>& standings) {
  Json pulls = Json::array();
  std::string text;
  int status = 0;
  for (const auto& pull : standings) {
    pulls.push_back({{"number", pull.number}, {"head", pull.head}, {"labels", pull.labels}, {"error", pull.error}});
    if (!pull.error.empty()) {
      say_as_bot(fmt::format("#{}: {}", pull.number, pull.error));
      status = 1;
    } else {
      text += fmt::format("#{} {:.12} {}\n", pull.number, pull.head,
                          pull.labels.empty() ? "closed" : join(pull.labels, " "));
    }
  }
  cli.answer({{"pulls", pulls}}, text);
  return status;
}

int run_bot(Cli& cli) {
  bot::Given given;
  given.api = cli.text("--api");
  given.repository = cli.text("--repo");
  given.forge = cli.text("--forge");
  given.token_file = cli.text("--token-file");
  given.login = cli.text("--login");
  given.event = cli.text("--event");
  given.pull = cli.number("--pr", given.pull);
  given.poll = cli.has("--poll");
  given.interval = cli.number("--interval", given.interval);
  given.timeout = cli.number("--timeout", given.timeout);
  const bot::Site site =
      bot::checked_site({cli.project().settings(), cli.options(), cli.project().installation(), cli.list("packages")});
  const std::optional<bot::Duty> duty = bot::read_duty(given, site);
  if (!duty) return show_standings(cli, {});
  bot::Service service(site, *duty, say_as_bot);
  if (!given.poll) return show_standings(cli, service.round());
  for (std::vector<bot::Standing> shown;; os::pause_for(duty->interval)) {
    try {
      const std::vector<bot::Standing> standings = service.round();
      if (std::exchange(shown, standings) != standings) show_standings(cli, standings);
    } catch (const Error& error) {
      std::fputs(error.render().c_str(), stderr);
    }
  }
}

const Registered kCiBot(
    {"ci bot",
     "Answer 'please test' and keep the labels of pull requests, on GitHub or Gitea",
     "bld ci bot --poll --api https://git.example.org/api/v1 --repo team/specs --token-file ~/bot.token",
     run_bot,
     {arg::words("packages", "What 'ci run' plans", Need::kOptional),
      arg::option("--api", "URL", "The forge's API; by default $GITHUB_API_URL"),
      arg::option("--repo", "OWNER/NAME", "By default $GITHUB_REPOSITORY"),
      arg::option("--forge", "github|gitea", "By default Gitea if the API ends in /api/v1"),
      arg::option("--token-file", "FILE", "Holds the token; by default it is $BLD_FORGE_TOKEN"),
      arg::option("--login", "NAME", "Whose token it is, as NAME[bot] for a GitHub App"),
      arg::option("--event", "FILE", "Serve this event's pull request; by default $GITHUB_EVENT_PATH"),
      arg::number("--pr", "N", 1, 999999999, "Serve this pull request; without it or an event, every open one"),
      arg::flag("--poll", "Go on until stopped"),
      arg::number("--interval", "X", 0.1, 86400, "Seconds between looks, also during a test; by default 30"),
      arg::number("--timeout", "X", 0.1, 1e7, "Seconds that a test may take; by default 6 hours")}});

}  // namespace
}  // namespace bld::cli
