#include "bot/state.hpp"

namespace bld::bot {
namespace {

constexpr size_t kMostOtherPulls = 20;

bool is_made_of(std::string_view text, std::string_view letters, size_t least, size_t most) {
  return text.size() >= least && text.size() <= most && text.find_first_not_of(letters) == std::string_view::npos;
}

class OrderWords {
 public:
  explicit OrderWords(std::string_view line) : words_(words(line, " \t,")) {}

  bool done() const { return next_ == words_.size(); }
  std::string peek() const { return done() ? "" : to_lower(words_[next_]); }
  std::string take() { return done() ? "" : to_lower(words_[next_++]); }
  bool take(std::string_view word) { return peek() == word && !take().empty(); }
  // Only these keep their case.
  Strings rest() const { return {words_.begin() + static_cast<std::ptrdiff_t>(next_), words_.end()}; }

 private:
  Strings words_;
  size_t next_ = 0;
};

bool read_test_options(OrderWords& line, Order& order) {
  if (line.take("with")) {
    while (has_text(line.peek(), "#")) {
      const Strings parts = split(line.take(), '#');
      if (parts.size() != 2 || !is_made_of(parts[1], "0123456789", 1, 9) || parts[1][0] == '0') return false;
      if (!parts[0].empty() && (parts[0].size() > 200 || !is_plain_word(parts[0], "/-_."))) return false;
      add_unique(order.with, std::pair(parts[0], Id{std::stoi(parts[1])}));
    }
    if (order.with.empty() || order.with.size() > kMostOtherPulls) return false;
  }
  for (bool has_more = line.take("for"); has_more; has_more = !line.done()) {
    const std::string arch = line.take();
    if (arch.size() > 100 || !is_plain_word(arch, "_-.+")) return false;
    add_unique(order.archs, arch);
  }
  return line.done();
}

}  // namespace

bool is_branch_name(const std::string& text) {
  return text.size() <= 100 && is_plain_word(text, "-_./+") && !has_text(text, "..") && !has_text(text, "--");
}

Order read_order(std::string_view body, const std::string& login) {
  using Kind = Order::Kind;
  const std::string_view text = trim(body);
  OrderWords line(text.substr(0, text.find_first_of("\r\n")));
  line.take("@" + login);

  Order order{Kind::kTest};
  if (line.take("/ok")) {
    if (!line.take("to") || !line.take("test")) return {};
    order.commit = line.take();
    if (is_made_of(order.commit, "0123456789abcdef", 7, 64) && read_test_options(line, order)) return order;
    return {.kind = Kind::kTest, .problem = "write `/ok to test SHA [with #N] [for ARCH]`"};
  }
  const bool polite = line.take("please");
  if (line.take("backport")) {
    line.take("to");
    const Strings branches = line.rest();
    const size_t count = branches.size();
    const bool is_order = count > 0 && count <= kMostOtherPulls && (polite || count == 1) &&
                          std::ranges::all_of(branches, is_branch_name);
    return is_order ? Order{.kind = Kind::kBackport, .branches = branches} : Order{};
  }
  if (line.take("test")) {
    // Without the "please", it may be just a sentence.
    if (read_test_options(line, order) && (polite || order.archs.size() < 2)) return order;
    return polite ? Order{.kind = Kind::kTest, .problem = "write `please test [with #N] [for ARCH]`"} : Order{};
  }
  static const std::map<std::string, Kind> plain{{"abort", Kind::kAbort},
                                                 {"+externals", Kind::kApprove},
                                                 {"-externals", Kind::kReject},
                                                 {"hold", Kind::kHold},
                                                 {"unhold", Kind::kUnhold}};
  const auto found = plain.find(line.take());
  if (found == plain.end()) return {};
  if (found->second == Kind::kAbort) line.take("test");
  return {line.done() ? found->second : Kind::kNone};
}

}  // namespace bld::bot
