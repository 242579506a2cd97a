#include "bot/service.hpp"

#include <nlohmann/json.hpp>

#include "sandbox/sandbox.hpp"

namespace bld::bot {
namespace {

std::string given_or_set(const std::string& given, const char* option, const char* variable) {
  std::string value = given.empty() ? os::get_env(variable) : given;
  if (value.empty()) throw Error::usage("{} is missing, and {} is not set", option, variable);
  return value;
}

std::string read_given_file(const std::string& file, const char* what) {
  std::optional<std::string> text = os::read_if_exists(file);
  if (!text) throw Error::usage("there is no {} {}", what, file);
  return std::move(*text);
}

std::string read_token_file(const std::string& file, const Site& site) {
  std::string text = read_given_file(file, "token file");
  std::error_code no_name;  // a pipe has none
  const fs::path real = fs::canonical(file, no_name);
  bool visible = is_in_system(real);
  for (const fs::path& folder : shared_folders(site)) visible |= os::is_within(real, fs::canonical(folder));
  if (!visible) return text;
  throw Error::usage("the token file lies in {}, which a change can read", real.parent_path().string())
      .hint("keep it in the bot's home folder, or below /run");
}

std::string read_token(const std::string& file, const Site& site) {
  std::string token(trim(file.empty() ? os::get_env("BLD_FORGE_TOKEN") : read_token_file(file, site)));
  if (token.empty()) throw Error::usage("the bot has no token").hint("set BLD_FORGE_TOKEN, or give --token-file");
  if (std::ranges::any_of(token, [](char c) { return c <= ' ' || c > '~'; })) {
    throw Error::usage("the token must be one word of ASCII characters");
  }
  return token;
}

forge::Access read_access(const Given& given, const Site& site) {
  forge::Access access{.api = given_or_set(given.api, "--api", "GITHUB_API_URL"),
                       .repository = given_or_set(given.repository, "--repo", "GITHUB_REPOSITORY")};
  while (access.api.ends_with('/')) access.api.pop_back();
  if (!(access.api.starts_with("https://") || access.api.starts_with("http://")) ||
      access.api.find_first_of("@?# ") != std::string::npos) {
    throw Error::usage("--api takes an http(s) URL without a user or a query");
  }
  const Strings parts = split(access.repository, '/');
  if (parts.size() != 2 || !is_plain_word(parts[0], "-_.") || parts[1].find_first_not_of('.') == std::string::npos ||
      !is_word(parts[1], "-_.")) {
    throw Error::usage("--repo takes OWNER/NAME, not '{}'", access.repository);
  }
  if (!contains(Strings{"", "github", "gitea"}, given.forge)) {
    throw Error::usage("--forge takes 'github' or 'gitea', not '{}'", given.forge);
  }
  access.gitea = given.forge.empty() ? access.api.ends_with("/api/v1") : given.forge == "gitea";
  access.token = read_token(given.token_file, site);
  if (fs::is_regular_file(given.token_file)) access.token_file = os::absolute_path(given.token_file);
  return access;
}

}  // namespace

Site checked_site(Site site) {
  if (!site.settings.sandbox)
    throw Error::usage("the bot runs nothing without the sandbox").hint("drop --sandbox none");
  if (!site.options.sources.empty())
    throw Error::usage("the bot tests a change with its own sources, and takes no --source");
  if (site.settings.ci.results.empty()) {
    throw Error::usage("the bot has no folder for its results")
        .at({site.settings.file})
        .hint("set 'results' under 'ci' in build.yaml");
  }
  // With these, a workflow checks out the change, and its build.yaml would say who may sign.
  const std::string event = os::get_env("GITHUB_EVENT_NAME");
  if (event.starts_with("pull_request") && event != "pull_request_target") {
    throw Error::usage("a workflow for the event '{}' is the change's own", event)
        .hint(
            "use the events pull_request_target and issue_comment; a public repository must allow the first under "
            "Settings > Actions > Policies");
  }
  sandbox::require_nesting();
  return site;
}

std::optional<Duty> read_duty(const Given& given, const Site& site) {
  Duty duty{read_access(given, site), given.login, given.pull, given.interval, given.timeout};
  if (!given.event.empty() && (given.pull != 0 || given.poll))
    throw Error::usage("--event goes with neither --pr nor --poll");
  const std::string file = given.event.empty() ? os::get_env("GITHUB_EVENT_PATH") : given.event;
  if (file.empty() || given.pull != 0 || given.poll) return duty;

  // Only the number is taken from the event. All else may be out of date.
  const Json event = Json::parse(read_given_file(file, "event file"), nullptr, false);
  if (!event.is_object()) throw Error::usage("the event is not a JSON object").at({file});
  duty.pull = forge::number_at(event, "/pull_request/number");
  if (duty.pull != 0 || !event.contains("issue")) return duty;
  const Json& issue = event.at("issue");
  if (!issue.contains("pull_request") || issue.at("pull_request").is_null()) return std::nullopt;
  duty.pull = forge::number_at(issue, "/number");
  return duty;
}

}  // namespace bld::bot
