#include "rpmspec/expression.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "rpmspec/syntax.hpp"
#include "rpmspec/version_order.hpp"

namespace bld::rpmspec {
namespace {

struct Value {
  enum class Type { kNumber, kString, kVersion };

  Type type = Type::kNumber;
  std::int32_t number = 0;
  std::string text;

  // rpm's numbers have 32 bits, and wrap.
  static Value of(std::int64_t number) { return {Type::kNumber, static_cast<std::int32_t>(number), {}}; }
  bool truth() const { return type == Type::kNumber ? number != 0 : type == Type::kString && !text.empty(); }
};

class ExpressionParser {
 public:
  ExpressionParser(std::string_view text, const TermExpander& expand, int depth)
      : text_(text), rest_(text), expand_(expand), depth_(depth) {}

  Value parse() {
    Value value = choice();
    if (!trim(rest_).empty()) throw unexpected();
    return value;
  }

 private:
  Error problem(const std::string& what) const {
    return Error::usage(fmt::format("{} in the expression '{}'", what, trim(text_).substr(0, 200)));
  }

  Error unexpected() const {
    const std::string_view word = first_word(rest_).first;
    if (word.empty()) return problem("a value is missing").hint("a macro that may be empty is tested as 0%{?name}");
    if (word[0] == '%') {
      return problem(fmt::format("undefined macro '{}'", word))
          .hint("one that may be undefined is tested as 0%{?name}");
    }
    const Error error = problem(fmt::format("unexpected '{}'", word));
    return is_letter(word[0]) || word[0] == '.' ? error.hint(R"(write a string as "text" and a version as v"1.2")")
                                                : error;
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  // The first of the tokens that comes next, or nothing.
  std::string_view accept_any(std::initializer_list<std::string_view> tokens) {
    for (const std::string_view token : tokens) {
      if (accept(token)) return token;
    }
    return {};
  }

  void require_same_type(const Value& left, const Value& right) const {
    if (left.type != right.type) throw problem("values of different types meet").hint("quote both sides, or neither");
  }

  // An operand that is not needed is still parsed, but its macros are not expanded.
  Value operand(bool needed, Value (ExpressionParser::*rule)()) {
    if (++depth_ > kExpressionDepthLimit) throw problem(fmt::format("more than {} levels", kExpressionDepthLimit));
    const bool outer = needed_;
    needed_ = outer && needed;
    Value value = (this->*rule)();
    needed_ = outer;
    --depth_;
    return value;
  }

  Value choice() {
    Value condition = logical();
    if (!accept("?")) return condition;
    Value yes = operand(condition.truth(), &ExpressionParser::choice);
    if (!accept(":")) throw problem("'?' lacks its ':'");
    Value no = operand(!condition.truth(), &ExpressionParser::choice);
    require_same_type(yes, no);
    return condition.truth() ? yes : no;
  }

  Value logical() {
    Value left = comparison();
    for (std::string_view op; !(op = accept_any({"&&", "||"})).empty();) {
      const bool needed = left.truth() == (op == "&&");
      Value right = operand(needed, &ExpressionParser::comparison);
      require_same_type(left, right);
      if (needed) left = std::move(right);
    }
    return left;
  }

  Value comparison() {
    Value left = sum();
    for (std::string_view op; !(op = accept_any({"==", "!=", "<=", ">=", "<", ">"})).empty();) {
      const Value right = sum();
      require_same_type(left, right);
      const std::int64_t order = left.type == Value::Type::kNumber   ? std::int64_t{left.number} - right.number
                                 : left.type == Value::Type::kString ? left.text.compare(right.text)
                                                                     : compare_versions(left.text, right.text);
      const bool holds = op == "!=" ? order != 0 : order == 0 ? op.ends_with('=') : op[0] == (order < 0 ? '<' : '>');
      left = Value::of(holds ? 1 : 0);
    }
    return left;
  }

  Value sum() {
    Value left = product();
    for (std::string_view op; !(op = accept_any({"+", "-"})).empty();) left = calculate(left, op[0], product());
    return left;
  }

  Value product() {
    Value left = term();
    for (std::string_view op; !(op = accept_any({"*", "/"})).empty();) left = calculate(left, op[0], term());
    return left;
  }

  Value calculate(const Value& left, char op, const Value& right) const {
    require_same_type(left, right);
    if (op == '+' && left.type == Value::Type::kString) return {left.type, 0, left.text + right.text};
    if (left.type != Value::Type::kNumber) throw problem(fmt::format("'{}' needs numbers", op));
    const std::int64_t a = left.number;
    const std::int64_t b = right.number;
    if (op != '/') return Value::of(op == '+' ? a + b : op == '-' ? a - b : a * b);
    if (b == 0 && needed_) throw problem("division by zero");
    return Value::of(b == 0 ? 0 : a / b);
  }

  Value term() {
    if (accept("(")) {
      Value value = operand(true, &ExpressionParser::choice);
      if (!accept(")")) throw trim(rest_).empty() ? problem("'(' is never closed") : unexpected();
      return value;
    }
    if (accept("-")) return calculate(Value::of(0), '-', operand(true, &ExpressionParser::term));
    if (accept("!")) return Value::of(operand(true, &ExpressionParser::term).truth() ? 0 : 1);
    if (accept("\"")) return quoted(Value::Type::kString);
    if (accept("v\"")) return quoted(Value::Type::kVersion);
    if (rest_.empty() || !(is_digit(rest_[0]) || (expand_ && rest_[0] == '%'))) throw unexpected();
    return number();
  }

  // Takes the characters that `belongs` accepts, and any macros among them.
  std::string take_term(bool (*belongs)(char)) {
    size_t at = 0;
    while (at < rest_.size()) {
      if (expand_ && rest_[at] == '%') {
        const std::string_view after = rest_.substr(at + 1);
        const size_t length = after.starts_with('%') ? 1 : reference_length(after);
        at += 1 + (length == kNowhere ? 0 : length);
      } else if (belongs(rest_[at])) {
        ++at;
      } else {
        break;
      }
    }
    const std::string_view raw = rest_.substr(0, at);
    rest_.remove_prefix(at);
    return !needed_ ? "" : expand_ ? expand_(raw, depth_) : std::string(raw);
  }

  Value quoted(Value::Type type) {
    Value value{type, 0, take_term([](char c) { return c != '"'; })};
    if (!accept("\"")) throw problem("a string lacks its closing quote");
    if (type == Value::Type::kVersion && needed_ && value.text.empty()) throw problem("a version is empty");
    return value;
  }

  Value number() {
    const std::string text = take_term(is_digit);
    if (!needed_) return {};
    const size_t sign = text.starts_with('-') ? 1 : 0;
    if (text.size() == sign || text.find_first_not_of("0123456789", sign) != kNowhere) {
      throw problem(fmt::format("a macro gives '{}', not a number,", text));
    }
    return Value::of(std::strtoll(text.c_str(), nullptr, 10));
  }

  std::string_view text_;
  std::string_view rest_;
  const TermExpander& expand_;
  bool needed_ = true;
  int depth_;
};

}  // namespace

ExpressionResult evaluate_expression(std::string_view text, const TermExpander& expand, int depth) {
  const Value value = ExpressionParser(text, expand, depth).parse();
  return {value.type == Value::Type::kNumber ? std::to_string(value.number) : value.text, value.truth()};
}

}  // namespace bld::rpmspec
