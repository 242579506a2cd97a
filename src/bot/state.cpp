#include "bot/state.hpp"
#include <fmt/format.h>

namespace bld::bot {
namespace {

constexpr size_t kRefusalsShown = 5;

bool is_listed(const Strings& logins, const std::string& login) { return find_by(logins, login, to_lower) != nullptr; }

class Replay {
 public:
  Replay(const forge::Pull& pull, const Memory& memory, const Rules& rules)
      : pull_(pull), memory_(memory), rules_(rules) {}

  void read(const forge::Comment& comment) {
    using Kind = Order::Kind;
    Order order = read_order(comment.body, rules_.login);
    if (order.kind == Kind::kNone || order.kind == Kind::kBackport || !is_in_force(comment, order) ||
        !may_test(comment.author))
      return;
    // Whoever has write access can put words into another's comment.
    if (comment.edited) return refuse(comment, "it was edited; write a new one");
    if (order.kind == Kind::kTest) return ask_for_test(comment, std::move(order));
    if (order.kind == Kind::kAbort) {
      state_.aborted = !state_.requests.empty();
      for (auto& entry : state_.requests) entry.second.aborted = true;
    } else if (!is_listed(rules_.settings.signers, comment.author)) {
      refuse(comment, "only the signers of `build.yaml` can sign or hold");
    } else if (order.kind == Kind::kHold) {
      add_unique(state_.holders, comment.author);
    } else if (order.kind == Kind::kUnhold) {
      std::erase(state_.holders, comment.author);
    } else {
      state_.signer = comment.author;
      state_.approved = order.kind == Kind::kApprove;
    }
  }

  State finish(const std::vector<forge::Status>& statuses) {
    for (const forge::Status& status : statuses) {
      if (!state_.requests.contains(status.context)) continue;
      TestRequest& request = state_.requests.at(status.context);
      for (const Tests tests : {Tests::kStarted, Tests::kPassed, Tests::kFailed, Tests::kError}) {
        const forge::Status meant = status_of(pull_.number, request.comment.id, tests);
        if (!request.has_result() && status.description == meant.description) request.tests = tests;
      }
    }
    std::erase_if(state_.requests,
                  [](const auto& entry) { return entry.second.aborted && !entry.second.has_result(); });
    return state_;
  }

 private:
  bool is_in_force(const forge::Comment& comment, const Order& order) const {
    if (order.kind == Order::Kind::kHold || order.kind == Order::Kind::kUnhold) return true;
    // A commit's full name leaves no doubt about what was meant.
    const bool certain = order.commit == pull_.head || (order.kind == Order::Kind::kAbort && !state_.requests.empty());
    return comment.id > (certain ? memory_.before_base : memory_.before_head);
  }

  bool may_test(const std::string& login) {
    // The bot asks for the test of its own backports.
    if (login == rules_.login) return true;
    if (is_listed(rules_.settings.testers, login) || is_listed(rules_.settings.signers, login)) return true;
    if (!writers_.contains(login)) writers_[login] = rules_.can_write(login);
    return writers_[login];
  }

  void ask_for_test(const forge::Comment& comment, Order order) {
    if (!order.problem.empty()) return refuse(comment, order.problem);
    if (!pull_.head.starts_with(order.commit)) return refuse(comment, order.commit + " is not the head");
    for (auto& [repository, number] : order.with) {
      if (repository == rules_.repository) repository.clear();
      if (repository.empty() && number == pull_.number) return refuse(comment, "`with` takes other pull requests");
      if (!repository.empty() && !rules_.settings.repositories.contains(repository))
        return refuse(comment, fmt::format("`build.yaml` lists no `{}` under `ci.repositories`", repository));
    }
    const Strings& known = rules_.settings.archs;
    for (std::string& arch : order.archs) {
      const auto found = std::ranges::find(known, arch, to_lower);
      if (found == known.end()) {
        return refuse(comment, known.empty() ? "`build.yaml` lists no `archs` under `ci`"
                                             : fmt::format("`for` takes `{}`", join(known, "`, `")));
      }
      arch = *found;
    }
    for (int count = 0; const std::string& arch : order.archs.empty() ? Strings{""} : order.archs) {
      const std::string name = std::to_string(comment.id) + (++count > 1 ? "-" + std::to_string(count) : "");
      state_.requests[kStatusContext + (arch.empty() ? "" : "/" + arch)] = {comment, order, arch, name};
    }
    state_.aborted = false;
  }

  void refuse(const forge::Comment& comment, const std::string& reason) {
    if (comment.id <= memory_.before_head) return;
    if (state_.refusals.size() == kRefusalsShown) state_.refusals.erase(state_.refusals.begin());
    state_.refusals.push_back(
        fmt::format("[A comment]({}) of `{}` is ignored: {}.", comment.url, comment.author, reason));
  }

  const forge::Pull& pull_;
  const Memory& memory_;
  const Rules& rules_;
  std::map<std::string, bool> writers_;
  State state_;
};

}  // namespace

std::optional<forge::Push> arrival(const std::vector<forge::Push>& pushes, const std::string& head) {
  std::optional<forge::Push> first;
  // Gitea may record one push twice.
  for (auto push = pushes.rbegin(); push != pushes.rend() && push->commit == head; ++push) first = *push;
  return first;
}

Memory update_memory(const Memory& old, const forge::Pull& pull, const std::vector<forge::Comment>& comments,
                     const std::vector<forge::Push>& pushes) {
  Memory now = old;
  now.head = pull.head;
  now.base = sha256(pull.base).substr(0, 16);
  for (const forge::Push& push : pushes) {
    if (push.commit != pull.head) now.earlier_push = push.id;
  }
  if (!old.base.empty() && now.base != old.base && !comments.empty()) now.before_base = comments.back().id;
  if (now.head != old.head || now.earlier_push != old.earlier_push) {
    // Without the forge's record, any comment so far may have been meant for another commit.
    const std::optional<forge::Push> push = arrival(pushes, pull.head);
    for (const forge::Comment& comment : comments) {
      if (!push || !push->precedes(comment)) now.before_head = std::max(now.before_head, comment.id);
    }
  }
  now.before_head = std::max(now.before_head, now.before_base);
  return now;
}

State replay(const forge::Pull& pull, const std::vector<forge::Comment>& comments,
             const std::vector<forge::Status>& statuses, const Memory& memory, const Rules& rules) {
  Replay reader(pull, memory, rules);
  for (const forge::Comment& comment : comments) reader.read(comment);
  return reader.finish(statuses);
}

Tests State::tests() const {
  Tests all = requests.empty() ? Tests::kWaiting : Tests::kPassed;
  for (const auto& entry : requests) all = std::min(all, entry.second.tests);
  return all;
}

forge::Status State::status(Id number, const std::string& context) const {
  if (requests.contains(context))
    return status_of(number, requests.at(context).comment.id, requests.at(context).tests, context);
  if (context != kStatusContext) return status_of(number, 0, Tests::kWaiting, context);
  Id latest = 0;
  for (const auto& entry : requests) latest = std::max(latest, entry.second.comment.id);
  return status_of(number, latest, tests());
}

Strings State::labels() const {
  Strings names{tests() == Tests::kPassed    ? "tests-approved"
                : tests() >= Tests::kFailed  ? "tests-rejected"
                : tests() == Tests::kStarted ? "tests-started"
                                             : "tests-pending",
                approved         ? "externals-approved"
                : signer.empty() ? "externals-pending"
                                 : "externals-rejected",
                approved && holders.empty() ? "fully-signed" : "pending-signatures"};
  if (!holders.empty()) names.emplace_back("hold");
  if (std::ranges::any_of(requests, [](const auto& entry) { return !entry.second.order.with.empty(); }))
    names.emplace_back("requires-external");
  return names;
}

forge::Status status_of(Id number, Id request, Tests tests, const std::string& context) {
  static const std::map<Tests, std::pair<const char*, const char*>> table{
      {Tests::kWaiting, {"pending", "waiting for 'please test'"}},
      {Tests::kQueued, {"pending", "queued"}},
      {Tests::kStarted, {"pending", "started"}},
      {Tests::kPassed, {"success", "+1"}},
      {Tests::kFailed, {"failure", "-1"}},
      {Tests::kError, {"error", "no verdict"}}};
  const auto [state, text] = table.at(tests);
  return {
      .state = state,
      .context = context,
      .description = fmt::format("#{}: {}{}", number, text, request == 0 ? "" : fmt::format(" (comment {})", request))};
}

bool is_status_of(Id number, const forge::Status& status) {
  return status.description.starts_with(fmt::format("#{}:", number));
}

const std::map<std::string, std::string>& label_colours() {
  constexpr const char* kYellow = "#fbca04";
  constexpr const char* kGreen = "#2cbe4e";
  constexpr const char* kRed = "#d73a4a";
  constexpr const char* kBlue = "#1d76db";
  static const std::map<std::string, std::string> colours{
      {"tests-pending", kYellow},     {"tests-started", kBlue},
      {"tests-approved", kGreen},     {"tests-rejected", kRed},
      {"externals-pending", kYellow}, {"externals-approved", kGreen},
      {"externals-rejected", kRed},   {"pending-signatures", kYellow},
      {"fully-signed", kGreen},       {"hold", kRed},
      {"requires-external", kBlue}};
  return colours;
}

}  // namespace bld::bot
