#include "bot/service.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "os/interrupt.hpp"

namespace bld::bot {

Service::Service(Site site, Duty duty, const forge::Say& say)
    : site_(std::move(site)), duty_(std::move(duty)), say_(say), forge_(duty_.access, say) {
  rules_ = {ci_, duty_.login.empty() ? forge_.login() : to_lower(duty_.login), to_lower(duty_.access.repository),
            [this](const std::string& login) { return forge_.can_write(login); }};
}

// The message of what `work` throws, without the token, or nothing. Only an interrupt gets through.
std::string Service::trouble_in(const std::function<void()>& work) const {
  try {
    work();
    return "";
  } catch (const os::Interrupted&) {
    throw;
  } catch (const Error& error) {
    return forge_.without_token(trim(error.render()));
  } catch (const std::exception& error) {
    return forge_.without_token(fmt::format("error: {}", error.what()));
  }
}

fs::path Service::run_file(Id number, const TestRequest& request, const char* ending) const {
  return ci_.results / fmt::format(".bld/{}-{}.{}", number, request.name, ending);
}

fs::path Service::out_folder(Id number, const TestRequest& request) const {
  return ci_.results / fmt::format("{}/{}", number, request.name);
}

std::string Service::out_url(Id number, const TestRequest& request) const {
  return ci_.url.empty() ? ""
                         : fmt::format("{}{}{}/{}", ci_.url, ci_.url.ends_with('/') ? "" : "/", number, request.name);
}

std::vector<Id> Service::numbers() { return duty_.pull != 0 ? std::vector{duty_.pull} : forge_.open_pulls(); }

std::vector<Standing> Service::round() {
  std::vector<Standing> all;
  const auto bytes = static_cast<std::uint64_t>(ci_.keep_gigabytes) * 1'000'000'000;
  // Another bot may be at the same work.
  const std::string trouble =
      trouble_in([&] { delete_old_results(ci_.results, std::chrono::days(ci_.keep_days), bytes); });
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
      const os::FileLock lock(ci_.results / fmt::format(".bld/{}.lock", pull.number));
      append(opened, backport(forge_, pull, rules_.login));
      backported_[pull.number] = pull.activity;
    });
    if (!trouble.empty()) troubles.push_back({.number = pull.number, .head = pull.head, .error = trouble});
  }
  return opened;
}

Standing Service::serve(Id number) {
  Standing standing{number};
  standing.error = trouble_in([&] {
    Look seen = look(number, true);
    // The look after a test publishes its verdict, and finds a request that came meanwhile.
    for (; !running_.empty(); seen = look(number, true)) run_tests(number);
    standing.head = seen.pull.head;
    if (seen.pull.open) standing.labels = seen.state.labels();
  });
  running_.clear();
  return standing;
}

std::vector<forge::Status> Service::own_statuses(const std::string& commit) {
  return without(forge_.statuses(commit), [&](const forge::Status& status) {
    return status.author != rules_.login || !(status.context + "/").starts_with(kStatusContext + std::string("/"));
  });
}

Service::Look Service::look(Id number, bool may_claim) {
  const os::FileLock lock(ci_.results / fmt::format(".bld/{}.lock", number));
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
  const Memory memory = update_memory(own.memory, seen.pull, comments, pushes);
  const std::vector<forge::Status> statuses = own_statuses(seen.pull.head);
  State& state = seen.state = replay(seen.pull, comments, statuses, memory, rules_);

  Strings due;
  for (auto& [context, request] : state.requests) {
    if (may_claim && request.tests == Tests::kQueued) {
      request.tests = Tests::kStarted;
      due.push_back(context);
    } else if (request.tests == Tests::kStarted) {
      own.results[request.name] = take_verdict(seen.pull, request);
    }
  }

  // The comment goes first. Until the status follows, the next look would publish the verdict again.
  const std::string body = forge_.without_token(write_own_comment(own.results, memory, state));
  if (body != own.comment.body) own.comment = forge_.save_comment(number, own.comment.id, body);
  for (const Id id : own.doubles) forge_.delete_comment(id);
  keep_statuses(seen, statuses, own.comment.url, due);
  keep_labels(seen);
  // Last, so that a failure above leaves the requests to the next look.
  for (const auto& context : due) claim(seen.pull, context, state.requests.at(context));
  return seen;
}

// Bots on different machines share only the forge. Of those that say "started", the first one runs the test.
void Service::claim(const forge::Pull& pull, const std::string& context, const TestRequest& request) {
  const fs::path lock = run_file(pull.number, request, "lock");
  fs::remove(run_file(pull.number, request, "json"));
  std::list<Run> claimed(1);
  claimed.front().lock.emplace(lock);
  forge::Status started = status_of(pull.number, request.comment.id, Tests::kStarted, context);
  if (const std::string url = out_url(pull.number, request); !url.empty()) started.url = url + "/log.txt";
  const Id ours = forge_.add_status(pull.head, started);
  for (const forge::Status& status : own_statuses(pull.head)) {
    if (status.context == context && status.description == started.description && status.id < ours)
      return void(fs::remove(lock));
  }
  claimed.front().pull = pull;
  claimed.front().request = request;
  running_.splice(running_.end(), claimed);
}

void Service::keep_statuses(const Look& look, const std::vector<forge::Status>& statuses, const std::string& link,
                            const Strings& due) {
  const Id number = look.pull.number;
  std::map<std::string, const forge::Status*> shown{{kStatusContext, nullptr}};
  for (const auto& entry : look.state.requests) shown[entry.first];
  for (const forge::Status& status : statuses) {
    if (is_status_of(number, status)) shown[status.context] = &status;
  }
  for (const auto& [context, last] : shown) {
    forge::Status wanted = look.state.status(number, context);
    wanted.url = link;
    // Opening a second pull request for a tested commit, as anyone can, must not cover its verdict.
    const bool is_shown = last != nullptr ? last->description == wanted.description && last->state == wanted.state
                                          : !statuses.empty() && look.state.requests.empty();
    if (!is_shown && !contains(due, context)) forge_.add_status(look.pull.head, wanted);
  }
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
            .arch = request.arch,
            .out = out_folder(pull.number, request),
            .url = out_url(pull.number, request)};
  for (const auto& [repository, number] : request.order.with) {
    forge::Access access = duty_.access;
    if (!repository.empty()) access.repository = repository;
    forge::Forge home(access, say_);
    const forge::Pull other = home.pull(number);
    const std::optional<forge::Push> push = arrival(home.pushes(other), other.head);
    if (!push || !push->precedes(request.comment)) {
      throw Error::failure(
          push ? fmt::format("{}#{} was pushed to after the request", repository, number)
               : fmt::format("the forge does not show when {}#{} was last pushed to", repository, number));
    }
    task.with[repository].push_back(other);
  }
  return task;
}

// Starts it if need be, and waits a moment. Saves the verdict of one that has ended.
bool Service::has_ended(Run& run) {
  const fs::path out = out_folder(run.pull.number, run.request);
  bool is_over = true;
  const std::string trouble = trouble_in([&] {
    if (!run.process) {
      say_(fmt::format("#{}: testing {} for {}, in {}", run.pull.number, run.pull.head, run.request.comment.author,
                       out.string()));
      run.process.emplace(site_, task_for(run.pull, run.request), forge_.token());
      run.clock = {};
    }
    if (run.process->wait_for(0.1)) {
      const Tests verdict = run.process->finish() ? Tests::kPassed : Tests::kFailed;
      return save_verdict(run, verdict, os::read_file(out / "summary.md"));
    }
    if (run.clock.seconds() >= duty_.timeout) throw Error::failure("it took over " + format_seconds(duty_.timeout));
    is_over = false;
  });
  if (!trouble.empty()) save_verdict(run, Tests::kError, describe_trouble(run.pull.head, trouble));
  return is_over;
}

// Side by side, with those that are asked for meanwhile, until none is left.
void Service::run_tests(Id number) {
  const auto follow_forge = [&] {
    const State state = look(number, true).state;
    running_.remove_if([&](const Run& run) {
      if (std::ranges::any_of(state.requests, [&](const auto& entry) { return entry.second.name == run.request.name; }))
        return false;
      return save_verdict(run, Tests::kError, describe_trouble(run.pull.head, "it was stopped")), true;
    });
    for (const Id other : running_.empty() ? std::vector<Id>() : numbers()) {
      if (other != number) look(other, false);
    }
  };
  try {
    for (os::Stopwatch clock; !running_.empty();) {
      const bool has_verdict = running_.remove_if([&](Run& run) { return has_ended(run); }) > 0;
      if (running_.empty() || (!has_verdict && clock.seconds() < duty_.interval)) continue;
      // The forge may be down for a while, and that is no reason to lose a test.
      if (const std::string trouble = trouble_in(follow_forge); !trouble.empty()) say_(trouble);
      clock = {};
    }
  } catch (const os::Interrupted&) {
    const os::Uninterrupted clearing_up;
    for (const Run& run : running_)
      save_verdict(run, Tests::kError, describe_trouble(run.pull.head, "the bot was told to stop"));
    running_.clear();
    trouble_in([&] { look(number, false); });
    throw;
  }
}

// On disk first, so that hours of work survive a forge that is down at their end.
void Service::save_verdict(const Run& run, Tests verdict, const std::string& summary) const {
  os::write_file(run_file(run.pull.number, run.request, "json"),
                 dump_json({{"format", 1}, {"state", status_of(0, 0, verdict).state}, {"summary", summary}}));
}

// Of a test that was started here and has ended. Returns the result for the comment, or nothing.
std::string Service::take_verdict(const forge::Pull& pull, TestRequest& request) const {
  const Id number = pull.number;
  const fs::path lock = run_file(number, request, "lock");
  if (!fs::exists(lock) || os::is_locked(lock)) return "";

  request.tests = Tests::kError;
  std::string summary = describe_trouble(pull.head, "the bot died during the test");
  if (const auto text = os::read_if_exists(run_file(number, request, "json"))) {
    const Json stored = parse_stored_json(*text, run_file(number, request, "json"), 1);
    summary = forge::text_at(stored, "/summary");
    for (const Tests verdict : {Tests::kPassed, Tests::kFailed}) {
      if (forge::text_at(stored, "/state") == status_of(0, 0, verdict).state) request.tests = verdict;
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
