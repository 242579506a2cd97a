#include "bot/service.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "bot/comment.hpp"
#include "bot/results_folder.hpp"
#include "os/interrupt.hpp"

namespace bld::bot {
namespace {

// The message of what `work` throws, or nothing. Only an interrupt gets through.
std::string trouble_in(const std::function<void()>& work) {
  try {
    work();
    return "";
  } catch (const os::Interrupted&) {
    throw;
  } catch (const Error& error) {
    return std::string(trim(error.render()));
  } catch (const std::exception& error) {
    return fmt::format("error: {}", error.what());
  }
}

}  // namespace

Service::Service(Site site, Duty duty, const forge::Say& say)
    : site_(std::move(site)), duty_(std::move(duty)), say_(say), forge_(duty_.access, say) {
  rules_ = {site_.settings.ci, duty_.login.empty() ? forge_.login() : to_lower(duty_.login),
            [this](const std::string& login) { return forge_.can_write(login); }};
}

fs::path Service::run_file(Id number, Id request, const char* ending) const {
  return site_.settings.ci.results / fmt::format(".bld/{}-{}.{}", number, request, ending);
}

fs::path Service::out_folder(Id number, Id request) const {
  return site_.settings.ci.results / fmt::format("{}/{}", number, request);
}

std::string Service::out_url(Id number, Id request) const {
  const std::string& url = site_.settings.ci.url;
  return url.empty() ? "" : fmt::format("{}{}{}/{}", url, url.ends_with('/') ? "" : "/", number, request);
}

std::vector<Id> Service::numbers() { return duty_.pull != 0 ? std::vector{duty_.pull} : forge_.open_pulls(); }

std::vector<Standing> Service::round() {
  std::vector<Standing> all;
  const CiSettings& ci = site_.settings.ci;
  const auto bytes = static_cast<std::uint64_t>(ci.keep_gigabytes) * 1'000'000'000;
  // Another bot may be at the same work.
  const std::string trouble =
      trouble_in([&] { delete_old_results(ci.results, std::chrono::days(ci.keep_days), bytes); });
  if (!trouble.empty()) say_(trouble);
  for (const Id number : numbers()) all.push_back(serve(number));
  // A pull request that a workflow's token has opened starts no workflow.
  const bool is_open = duty_.pull != 0 && (!all[0].labels.empty() || !all[0].error.empty());
  for (const Id number : is_open ? std::vector<Id>() : serve_backports(all)) all.push_back(serve(number));
  return all;
}

std::vector<Id> Service::serve_backports(std::vector<Standing>& troubles) {
  std::vector<Id> opened;
  for (const forge::Pull& pull : duty_.pull != 0 ? std::vector{forge_.pull(duty_.pull)} : forge_.lately_merged()) {
    if (pull.merge_commit.empty() || (!pull.activity.empty() && backported_[pull.number] == pull.activity)) continue;
    const std::string trouble = trouble_in([&] {
      const os::FileLock lock(site_.settings.ci.results / fmt::format(".bld/{}.lock", pull.number));
      append(opened, backport(forge_, pull, rules_.login));
      backported_[pull.number] = pull.activity;
    });
    if (!trouble.empty())
      troubles.push_back({.number = pull.number, .head = pull.head, .error = forge_.without_token(trouble)});
  }
  return opened;
}

Standing Service::serve(Id number) {
  Standing standing{number};
  standing.error = forge_.without_token(trouble_in([&] {
    Look seen = look(number, true);
    // The look after a test publishes its verdict, and finds a request that came meanwhile.
    for (; seen.claimed && seen.state.request; seen = look(number, true)) run_test(seen.pull, *seen.state.request);
    standing.head = seen.pull.head;
    if (seen.pull.open) standing.labels = seen.state.labels();
  }));
  running_.reset();
  return standing;
}

std::vector<forge::Status> Service::own_statuses(const std::string& commit) {
  std::vector<forge::Status> statuses = forge_.statuses(commit);
  std::erase_if(statuses, [&](const forge::Status& status) {
    return status.author != rules_.login || status.context != kStatusContext;
  });
  return statuses;
}

Service::Look Service::look(Id number, bool may_claim) {
  const os::FileLock lock(site_.settings.ci.results / fmt::format(".bld/{}.lock", number));
  Look seen{forge_.pull(number)};
  std::vector<forge::Comment> comments;
  std::vector<forge::Push> pushes;
  // Comments that were read across a push could be put down to the wrong commit.
  for (bool settled = false; !settled;) {
    if (!seen.pull.open) return seen;
    comments = forge_.comments(number);
    pushes = forge_.pushes(seen.pull);
    const forge::Pull before = std::exchange(seen.pull, forge_.pull(number));
    settled = seen.pull.open && before.head == seen.pull.head && before.base == seen.pull.base;
  }
  OwnComment own = find_own_comment(comments, rules_.login);
  Memory memory = update_memory(own.memory, seen.pull, comments, pushes);
  const std::vector<forge::Status> statuses = own_statuses(seen.pull.head);
  State& state = seen.state = replay(seen.pull, comments, statuses, memory, rules_);

  const bool due = may_claim && state.tests == Tests::kQueued;
  std::string result = state.has_result() && memory.result_of == state.request_id() ? own.result : "";
  if (due) {
    state.tests = Tests::kStarted;
  } else if (state.tests == Tests::kStarted) {
    result = take_verdict(seen);
  }

  // The comment goes first. Until the status follows, the next look would publish the verdict again.
  memory.result_of = result.empty() ? 0 : state.request_id();
  const std::string body = forge_.without_token(write_own_comment(result, memory, state));
  if (body != own.comment.body) own.comment = forge_.save_comment(number, own.comment.id, body);
  for (const Id id : own.doubles) forge_.delete_comment(id);
  if (!due) keep_status(seen, statuses, own.comment.url);
  keep_labels(seen);
  // Last, so that a failure above leaves the request to the next look.
  seen.claimed = due && claim(seen.pull, state.request_id());
  return seen;
}

// Bots on different machines share only the forge. Of those that say "started", the first one runs the test.
bool Service::claim(const forge::Pull& pull, Id request) {
  const fs::path lock = run_file(pull.number, request, "lock");
  fs::remove(run_file(pull.number, request, "json"));
  running_.emplace(lock);
  forge::Status started = status_of(pull.number, request, Tests::kStarted);
  if (const std::string url = out_url(pull.number, request); !url.empty()) started.url = url + "/log.txt";
  const Id ours = forge_.add_status(pull.head, started);
  for (const forge::Status& status : own_statuses(pull.head)) {
    if (status.description != started.description || status.id >= ours) continue;
    fs::remove(lock);
    running_.reset();
    return false;
  }
  return true;
}

void Service::keep_status(const Look& look, const std::vector<forge::Status>& statuses, const std::string& link) {
  const Id number = look.pull.number;
  forge::Status wanted = status_of(number, look.state.request_id(), look.state.tests);
  wanted.url = link;
  const auto last = std::find_if(statuses.rbegin(), statuses.rend(),
                                 [&](const forge::Status& status) { return is_status_of(number, status); });
  // Opening a second pull request for a tested commit, as anyone can, must not cover its verdict.
  const bool shown = last != statuses.rend() ? last->description == wanted.description && last->state == wanted.state
                                             : !statuses.empty() && !look.state.request;
  if (!shown) forge_.add_status(look.pull.head, wanted);
}

// One by one: to set the whole list would undo what someone has added meanwhile.
void Service::keep_labels(const Look& look) {
  const Strings wanted = look.state.labels();
  for (const auto& label : label_colours()) {
    if (look.pull.labels.contains(label.first) && !contains(wanted, label.first)) {
      forge_.remove_label(look.pull, label.first);
    }
  }
  for (const auto& name : wanted) {
    if (!look.pull.labels.contains(name)) forge_.add_label(look.pull.number, name, label_colours().at(name));
  }
}

Task Service::task_for(const forge::Pull& pull, const TestRequest& request) {
  Task task{.pull = pull,
            .arch = request.order.arch,
            .out = out_folder(pull.number, request.comment.id),
            .url = out_url(pull.number, request.comment.id)};
  for (const Id number : request.order.with) {
    const forge::Pull& other = task.with.emplace_back(forge_.pull(number));
    const std::optional<forge::Push> push = arrival(forge_.pushes(other), other.head);
    if (push && push->precedes(request.comment)) continue;
    throw Error::failure(push ? fmt::format("#{} was pushed to after the request", number)
                              : fmt::format("the forge does not show when #{} was last pushed to", number));
  }
  return task;
}

bool Service::is_still_wanted(Id number, Id request) {
  bool wanted = true;
  // The forge may be down for a while, and that is no reason to lose a test.
  const std::string trouble = trouble_in([&] {
    wanted = look(number, false).state.request_id() == request;
    for (const Id other : wanted ? numbers() : std::vector<Id>{}) {
      if (other != number) look(other, false);
    }
  });
  if (!trouble.empty()) say_(forge_.without_token(trouble));
  return wanted;
}

void Service::run_test(const forge::Pull& pull, const TestRequest& request) {
  const Id id = request.comment.id;
  const auto give_up = [&](const std::string& reason) {
    save_verdict(pull, id, Tests::kError, describe_trouble(pull.head, forge_.without_token(reason)));
    running_.reset();
  };
  say_(fmt::format("#{}: testing {} for {}, in {}", pull.number, pull.head, request.comment.author,
                   out_folder(pull.number, id).string()));
  try {
    const std::string trouble = trouble_in([&] {
      SealedRun run(site_, task_for(pull, request), forge_.token());
      for (const os::Stopwatch clock; !run.wait_for(std::min(duty_.interval, duty_.timeout - clock.seconds()));) {
        if (clock.seconds() >= duty_.timeout) throw Error::failure("it took over " + format_seconds(duty_.timeout));
        if (!is_still_wanted(pull.number, id)) throw Error::failure("it was stopped");
      }
      const Tests verdict = run.finish() ? Tests::kPassed : Tests::kFailed;
      save_verdict(pull, id, verdict, os::read_file(out_folder(pull.number, id) / "summary.md"));
    });
    if (!trouble.empty()) give_up(trouble);
    running_.reset();
  } catch (const os::Interrupted&) {
    const os::Uninterrupted clearing_up;
    give_up("the bot was told to stop");
    trouble_in([&] { look(pull.number, false); });
    throw;
  }
}

// On disk first, so that hours of work survive a forge that is down at their end.
void Service::save_verdict(const forge::Pull& pull, Id request, Tests verdict, const std::string& summary) const {
  Json stored = Json::object();
  stored["format"] = 1;
  stored["state"] = status_of(pull.number, request, verdict).state;
  stored["summary"] = summary;
  os::write_file(run_file(pull.number, request, "json"), dump_json(std::move(stored)));
}

// Of a test that was started here and has ended. Returns the result for the comment, or nothing.
std::string Service::take_verdict(Look& look) const {
  const Id number = look.pull.number;
  const Id request = look.state.request_id();
  const fs::path lock = run_file(number, request, "lock");
  if (!fs::exists(lock) || os::is_locked(lock)) return "";

  look.state.tests = Tests::kError;
  std::string summary = describe_trouble(look.pull.head, "the bot died during the test");
  if (const auto text = os::read_if_exists(run_file(number, request, "json"))) {
    const Json stored = parse_stored_json(*text, run_file(number, request, "json"), 1);
    summary = forge::text_at(stored, "/summary");
    for (const Tests verdict : {Tests::kPassed, Tests::kFailed}) {
      if (forge::text_at(stored, "/state") == status_of(number, request, verdict).state) look.state.tests = verdict;
    }
  }
  const std::string url = out_url(number, request);
  Strings links;
  for (const char* name : {"report.html", "summary.md", "log.txt"}) {
    if (fs::exists(out_folder(number, request) / name)) links.push_back(fmt::format("[{1}]({0}/{1})", url, name));
  }
  if (!links.empty() && url.empty()) links = {fmt::format("Reports: `{}`", out_folder(number, request).string())};
  return std::string(trim(fit_summary(summary, join(links, " | "))));
}

}  // namespace bld::bot
