#include "rpmspec/expander.hpp"

#include <fmt/format.h>

#include "rpmspec/expression.hpp"
#include "rpmspec/syntax.hpp"

namespace bld::rpmspec {
namespace {

std::string url_path(Expander&, const Strings& arguments) {
  const std::string& url = arguments[0];
  for (const std::string_view scheme : {"file://", "ftp://", "hkp://", "http://", "https://"}) {
    if (!url.starts_with(scheme)) continue;
    const size_t slash = url.find('/', scheme.size());
    return slash == kNowhere ? "/" : url.substr(slash);
  }
  return url.empty() || url == "-" ? "/" : url;
}

std::string undefine(Expander& expander, const Strings& arguments) {
  check_macro_name(arguments[0]);
  check_not_builtin(arguments[0]);
  expander.table().undefine(arguments[0]);
  return "";
}

std::string macro_body(Expander& expander, const Strings& arguments) {
  if (arguments[0].empty()) return "";
  const MacroPtr macro = expander.table().find(arguments[0]);
  if (!macro) throw Error::usage(fmt::format("there is no macro '{}'", arguments[0]));
  expander.note_use(arguments[0]);
  return macro->body;
}

std::string say(Expander& expander, const Strings& arguments) {
  expander.world().say(arguments[0]);
  return "";
}

long whole_number(const std::string& text) {
  const bool negative = text.starts_with('-');
  const auto number = parse_number(std::string_view(text).substr(negative ? 1 : 0));
  if (!number) throw Error::usage(fmt::format("'{}' is not a whole number", text));
  return negative ? -*number : *number;
}

// Counts from 1, or from the end if negative, and includes both ends.
std::string substring(Expander&, const Strings& arguments) {
  const auto size = static_cast<long>(arguments[0].size());
  const auto position = [&](long number) { return number < 0 ? size + number + 1 : number; };
  const long first = std::max(1L, position(whole_number(arguments[1])));
  const long last = std::min(size, arguments.size() > 2 ? position(whole_number(arguments[2])) : size);
  if (first > last) return "";
  return arguments[0].substr(static_cast<size_t>(first - 1), static_cast<size_t>(last - first + 1));
}

std::string repeat(Expander& expander, const Strings& arguments) {
  const auto count = static_cast<size_t>(std::max(0L, whole_number(arguments[1])));
  const std::string separator = arguments.size() > 2 ? arguments[2] : "";
  expander.charge(count * (arguments[0].size() + separator.size() + 1));
  std::string text;
  for (size_t index = 0; index < count; ++index) text.append(index > 0 ? separator : "").append(arguments[0]);
  return text;
}

std::string upper(Expander&, const Strings& arguments) {
  std::string text = arguments[0];
  for (char& c : text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return text;
}

std::string nothing(Expander&, const Strings&) { return ""; }

}  // namespace

const Builtin* find_builtin(std::string_view name) {
  using E = Expander&;
  using A = const Strings&;
  static const std::map<std::string_view, Builtin> table{
      {"define", {}},
      {"global", {}},
      {"dnl", {}},
      {"lua", {}},
      {"undefine", {undefine}},
      {"macrobody", {macro_body}},
      {"expand", {[](E e, A a) { return e.expand_nested(a[0]); }}},
      {"expr", {[](E, A a) { return evaluate_expression(a[0]).text; }}},
      {"S", {[](E e, A a) { return e.expand_nested("%SOURCE" + a[0]); }}},
      {"P", {[](E e, A a) { return e.expand_nested("%PATCH" + a[0]); }}},

      {"echo", {say}},
      {"warn", {say}},
      {"error", {[](E, A a) -> std::string { throw Error::usage(a[0]); }}},
      {"exists", {[](E e, A a) { return std::string(e.world().exists(a[0]) ? "1" : "0"); }}},
      {"getenv", {[](E e, A a) { return e.world().variable(a[0]); }}},
      {"getncpus", {[](E e, A) { return e.expand_nested("%{?compiling_processes}"); }, 0}},
      {"verbose", {[](E, A a) { return std::string(a.empty() ? "0" : ""); }, 0}},
      {"trace", {nothing, 0}},
      {"dump", {nothing, 0}},
      {"load", {[](E, A) -> std::string {
         throw Error::usage("%load is not supported").hint("put the macros in NAME.file, and write '## INCLUDE NAME'");
       }}},

      {"basename", {[](E, A a) { return a[0].substr(a[0].rfind('/') + 1); }}},
      {"dirname", {[](E, A a) { return a[0].substr(0, a[0].rfind('/')); }}},
      {"suffix", {[](E, A a) { return has_text(a[0], ".") ? a[0].substr(a[0].rfind('.') + 1) : ""; }}},
      {"shrink", {[](E, A a) { return join(words(a[0], " \t\r\n\f\v"), " "); }}},
      {"url2path", {url_path}},
      {"u2p", {url_path}},
      {"quote", {[](E, A a) { return kQuote + join(a, fmt::format("{0} {0}", kQuote)) + kQuote; }}},
      {"shescape", {[](E, A a) { return "'" + replace_all(a[0], "'", "'\\''") + "'"; }}},
      {"lower", {[](E, A a) { return to_lower(a[0]); }, 1, true}},
      {"upper", {upper, 1, true}},
      {"len", {[](E, A a) { return std::to_string(a[0].size()); }, 1, true}},
      {"reverse", {[](E, A a) { return std::string(a[0].rbegin(), a[0].rend()); }, 1, true}},
      {"sub", {substring, 2, true}},
      {"rep", {repeat, 2, true}},
  };
  const auto entry = table.find(name);
  return entry == table.end() ? nullptr : &entry->second;
}

std::string call_builtin(std::string_view name, const Builtin& builtin, Expander& expander, const Strings& arguments) {
  if (builtin.function != nullptr && arguments.size() >= builtin.needed_arguments) {
    return builtin.function(expander, arguments);
  }
  throw Error::usage(
      fmt::format("%{} needs {}", name, builtin.needed_arguments == 1 ? "an argument" : "two arguments"));
}

void check_not_builtin(std::string_view name) {
  const Builtin* builtin = find_builtin(name);
  if (builtin != nullptr && !builtin->newer) throw Error::usage(fmt::format("'{}' is a built-in macro", name));
}

}  // namespace bld::rpmspec
