#include "bot/state.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "report/table.hpp"

namespace bld::bot {
namespace {

constexpr std::string_view kMemoryStart = "\n\n<!-- bld-bot ";
// Ends a result, with the name of its test.
constexpr std::string_view kResultEnd = "\n\n<!-- bld-result ";
// GitHub takes 65,536 characters, and the rest of the comment needs some.
constexpr size_t kLongestResult = 56000;

Memory read_memory(const std::string& text, const std::string& origin) {
  try {
    const Json stored = parse_stored_json(text, origin, 1);
    return {forge::text_at(stored, "/head"), forge::text_at(stored, "/base"), forge::number_at(stored, "/earlier_push"),
            forge::number_at(stored, "/before_head"), forge::number_at(stored, "/before_base")};
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::kUsage) throw;
    // To forget is safe: it voids what cannot be placed after the push.
    return {};
  }
}

std::string headline(Tests tests, bool aborted, const std::string& head) {
  switch (tests) {
    case Tests::kWaiting:
      return fmt::format(
          "{0} {1}. To test it, a tester comments `please test` or `/ok to test {0}`.\n\n"
          "Requests and signatures from before its push do not count.",
          head, aborted ? "is not tested: the test was aborted" : "is not tested yet");
    case Tests::kQueued:
      return fmt::format("The test of {} waits for its turn.", head);
    case Tests::kStarted:
      return fmt::format("The test of {} has started.", head);
    default:
      return fmt::format("{} for {}", tests == Tests::kPassed ? "+1" : "-1", head);
  }
}

}  // namespace

OwnComment find_own_comment(const std::vector<forge::Comment>& comments, const std::string& login) {
  OwnComment own;
  for (const forge::Comment& comment : comments) {
    const std::string body = replace_all(comment.body, "\r\n", "\n");
    // The last one, because a build's log in the result could hold another.
    const size_t start = body.rfind(kMemoryStart);
    if (comment.author != login || start == std::string::npos) continue;
    if (own.comment.id != 0) {
      own.doubles.push_back(comment.id);
      continue;
    }
    const std::string rest = body.substr(start + kMemoryStart.size());
    own = {comment, {}, read_memory(rest.substr(0, rest.find("-->")), comment.url)};
    for (size_t from = 0, end = 0; (end = body.find(kResultEnd, from)) < start; from = body.find('\n', end + 2)) {
      const size_t name = end + kResultEnd.size();
      own.results[body.substr(name, body.find(' ', name) - name)] = trim(body.substr(from, end - from));
    }
    own.comment.body = trim(body);
  }
  return own;
}

std::string write_own_comment(const Macros& results, const Memory& memory, const State& state) {
  Strings parts;
  for (const auto& [context, request] : state.requests) {
    std::string part = request.has_result() && results.contains(request.name) ? results.at(request.name) : "";
    if (const size_t last = part.rfind('\n'); part.size() > kLongestResult / state.requests.size() + 1000)
      part = fit_summary(part.substr(0, last), part.substr(last + 1), state.requests.size());
    const std::string subject = memory.head + (request.arch.empty() ? "" : " on `" + request.arch + "`");
    parts.push_back(part.empty() ? fmt::format("{}{}- -->", headline(request.tests, false, subject), kResultEnd)
                                 : fmt::format("{}{}{} -->", part, kResultEnd, request.name));
  }
  std::string text = parts.empty() ? headline(Tests::kWaiting, state.aborted, memory.head) : join(parts, "\n\n");
  text +=
      fmt::format(R"({}{{"format":1,"head":"{}","base":"{}","earlier_push":{},"before_head":{},"before_base":{}}} -->)",
                  kMemoryStart, memory.head, memory.base, memory.earlier_push, memory.before_head, memory.before_base);
  Strings notes;
  if (!state.signer.empty()) {
    notes.push_back(fmt::format("`{}` has {} this commit.", state.signer, state.approved ? "approved" : "rejected"));
  }
  for (const auto& holder : state.holders) notes.push_back(fmt::format("`{}` holds this pull request.", holder));
  append(notes, state.refusals);
  return notes.empty() ? text : text + "\n\n---\n\n- " + join(notes, "\n- ");
}

std::string fit_summary(const std::string& summary, const std::string& reports, size_t count) {
  std::string text;
  std::string fence;  // of the code block that we are in
  for (const auto& line : lines(replace_all(trim(summary), kResultEnd.substr(2), ""))) {
    if (text.size() + line.size() + fence.size() > kLongestResult / count) {
      text += (fence.empty() ? "" : fence + "\n") + "\nThis is cut short. `summary.md` has all of it.\n";
      break;
    }
    text += line + "\n";
    if (!line.starts_with("```") || line.find_first_not_of('`') != std::string::npos) continue;
    if (fence.empty()) {
      fence = line;
    } else if (line.size() >= fence.size()) {
      fence.clear();
    }
  }
  return text + "\n" + reports;
}

std::string as_code(const std::string& text) {
  std::string code;
  for (const auto& line : words(report::printable(text), "\r\n")) code += "    " + line + "\n";
  return code;
}

std::string describe_trouble(const std::string& commit, const std::string& reason) {
  return fmt::format("-1 for {}: the test did not come to a verdict. `please test` tries again.\n\n{}", commit,
                     as_code(reason));
}

}  // namespace bld::bot
