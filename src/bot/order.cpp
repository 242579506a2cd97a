#include "bot/order.hpp"

#include "fetch/url.hpp"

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
    while (line.peek().starts_with('#')) {
      const std::string digits = line.take().substr(1);
      if (!is_made_of(digits, "0123456789", 1, 9) || digits[0] == '0') return false;
      add_unique(order.with, Id{std::stoi(digits)});
    }
    if (order.with.empty() || order.with.size() > kMostOtherPulls) return false;
  }
  if (line.take("for")) {
    order.arch = line.take();
    if (order.arch.size() > 100 || !fetch::is_plain_word(order.arch, "_-.+")) return false;
  }
  return line.done();
}

}  // namespace

bool is_branch_name(const std::string& text) {
  return text.size() <= 100 && fetch::is_plain_word(text, "-_./+") && !has_text(text, "..") && !has_text(text, "--");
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
    if (read_test_options(line, order)) return order;
    // Without the "please", it is just a sentence.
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
