#include <fmt/core.h>

#include "env/writers.hpp"

namespace bld::env {
namespace {

std::string sh_word(const Value& value) {
  std::string word;
  for (const auto& piece : value.pieces)
    word += piece.is_variable ? "\"${" + piece.text + "-}\"" : shell_quote(piece.text);
  return word;
}

// None of these fails under `set -eu`.
std::string sh_statement(const Step& step, bool fresh) {
  const std::string word = sh_word(step.value);
  const std::string prepend = fresh && step.name != "MANPATH"
                                  ? fmt::format(R"(export {0}={1}"${{{0}:+:${0}}}";)", step.name, word)
                                  : fmt::format("_bld_prepend {} {};", step.name, word);
  switch (step.kind) {
    case Step::Kind::kSet:
      return fmt::format("{}={};", step.name, word);
    case Step::Kind::kExport:
      return fmt::format("export {}={};", step.name, word);
    case Step::Kind::kDefault:
      return fmt::format(R"([ -n "${{{0}+set}}" ] || export {0}={1};)", step.name, word);
    case Step::Kind::kUnset:
      return fmt::format("unset {};", step.name);
    case Step::Kind::kPrepend:
      return prepend;
    case Step::Kind::kPrependIfFolder:
      return fmt::format("[ ! -d {} ] || {}", word, prepend);
    case Step::Kind::kAsk:
      return fmt::format("{0}=$(/bin/sh -c {1} 2>/dev/null) || {0}=;", kAnswer, word);
    case Step::Kind::kSource:
      return fmt::format(". {};", word);
    case Step::Kind::kAlias:
      return fmt::format("alias {}={};", shell_quote(step.name), word);
    case Step::Kind::kCommand:
      break;
  }
  return ended_command(step.value.text());
}

}  // namespace

std::string ended_command(const std::string& command) {
  const Strings all = words(command);
  const bool open = all.empty() || contains(Strings{"then", "else", "do", "{"}, all.back()) ||
                    all.back().ends_with(';') || all.back().ends_with('&');
  return open ? command : command + ";";
}

std::string write_sh(const Steps& steps, bool fresh) {
  std::string text;
  for (const Step& step : steps) {
    if (step.if_answer) text += fmt::format(R"([ "${}" != {} ] || )", kAnswer, shell_quote(*step.if_answer));
    text += sh_statement(step, fresh) + "\n";
  }
  if (has_text(text, "_bld_prepend ")) text.insert(0, std::string(kShPrepend) + "\n");
  return has_text(text, kAnswer) ? text + fmt::format("unset {};\n", kAnswer) : text;
}

}  // namespace bld::env
