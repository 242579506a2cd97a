#include "bot/comment.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "report/table.hpp"

namespace bld::bot {
namespace {

constexpr std::string_view kMemoryStart = "\n\n<!-- bld-bot ";
// GitHub takes 65,536 characters, and the rest of the comment needs some.
constexpr size_t kLongestResult = 56000;

Memory read_memory(const std::string& text, const std::string& origin) {
  try {
    const Json stored = parse_stored_json(text, origin, 1);
    return {forge::text_at(stored, "/head"),           forge::text_at(stored, "/base"),
            forge::number_at(stored, "/earlier_push"), forge::number_at(stored, "/before_head"),
            forge::number_at(stored, "/before_base"),  forge::number_at(stored, "/result_of")};
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::kUsage) throw;
    // To forget is safe: it voids what cannot be placed after the push.
    return {};
  }
}

std::string headline(const State& state, const std::string& head) {
  switch (state.tests) {
    case Tests::kWaiting:
      return fmt::format(
          "{0} {1}. To test it, a tester comments `please test` or `/ok to test {0}`.\n\n"
          "Requests and signatures from before its push do not count.",
          head, state.aborted ? "is not tested: the test was aborted" : "is not tested yet");
    case Tests::kQueued:
      return fmt::format("The test of {} waits for its turn.", head);
    case Tests::kStarted:
      return fmt::format("The test of {} has started.", head);
    default:
      return fmt::format("{} for {}", state.tests == Tests::kPassed ? "+1" : "-1", head);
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
    own = {comment, body.substr(0, start), read_memory(rest.substr(0, rest.find("-->")), comment.url)};
    own.comment.body = trim(body);
  }
  return own;
}

std::string write_own_comment(const std::string& result, const Memory& memory, const State& state) {
  std::string text = result.empty() ? headline(state, memory.head) : result;
  text += fmt::format(
      R"({}{{"format":1,"head":"{}","base":"{}","earlier_push":{},"before_head":{},"before_base":{},"result_of":{}}} -->)",
      kMemoryStart, memory.head, memory.base, memory.earlier_push, memory.before_head, memory.before_base,
      memory.result_of);
  Strings notes;
  if (!state.signer.empty()) {
    notes.push_back(fmt::format("`{}` has {} this commit.", state.signer, state.approved ? "approved" : "rejected"));
  }
  for (const auto& holder : state.holders) notes.push_back(fmt::format("`{}` holds this pull request.", holder));
  append(notes, state.refusals);
  return notes.empty() ? text : text + "\n\n---\n\n- " + join(notes, "\n- ");
}

std::string fit_summary(const std::string& summary, const std::string& reports) {
  std::string text;
  std::string fence;  // of the code block that we are in
  for (const auto& line : lines(trim(summary))) {
    if (text.size() + line.size() + fence.size() > kLongestResult) {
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
