#include <fmt/format.h>

#include "env/writers.hpp"

namespace bld::env {
namespace {

// Gives one word, after the commands that it adds to `before`. Naming an unset variable is an error in csh even
// behind a false `if`, hence the eval.
std::string csh_word(const Value& value, Strings& before) {
  if (value.is_literal()) return csh_quote(value.text());
  before.emplace_back("set _bld_value = ''");
  for (const auto& piece : value.pieces) {
    before.push_back(piece.is_variable
                         ? fmt::format(R"(if ( $?{0} ) eval 'set _bld_value = "${{_bld_value}}${{{0}}}"')", piece.text)
                         : "set _bld_value = \"${_bld_value}\"" + csh_quote(piece.text));
  }
  return "\"${_bld_value}\"";
}

// Only the last command changes what the user sees, so a condition need only stand before that one.
Strings csh_commands(const Step& step) {
  static const StepForms forms{
      {Step::Kind::kSet, "set {0} = {1}"},
      {Step::Kind::kExport, "setenv {0} {1}"},
      {Step::Kind::kDefault, "if ( ! $?{0} ) setenv {0} {1}"},
      {Step::Kind::kUnset, "eval 'unset {0}; unsetenv {0}'"},
      {Step::Kind::kPrepend, R"(if ( "x${{_bld_value}}" != x ) setenv {0} "${{_bld_value}}")"},
      {Step::Kind::kPrependIfFolder, R"(if ( "x${{_bld_value}}" != x ) setenv {0} "${{_bld_value}}")"},
      {Step::Kind::kAsk, R"(set {2} = "`printenv _BLD_CODE | /bin/sh`")"},
      {Step::Kind::kSource, "source {1}"},
      {Step::Kind::kAlias, "alias {0} {1}"}};
  if (step.kind == Step::Kind::kCommand) return {step.value.text()};
  Strings commands;
  const std::string word = csh_word(step.value, commands);
  // A shell variable would hide the new value.
  if (step.kind == Step::Kind::kExport) commands.push_back("unset " + step.name);
  // csh has no functions, and expands `$` inside backquotes too early. So sh gets its code from the environment.
  if (step.kind == Step::Kind::kAsk)
    commands = {"setenv _BLD_CODE " + csh_quote("(" + step.value.text() + ") 2>/dev/null; :")};
  if (step.prepends()) {
    append(commands, {"setenv _BLD_NAME " + step.name, "setenv _BLD_FOLDERS " + word,
                      fmt::format("setenv _BLD_MODE {}", merge_mode(step)),
                      "set _bld_value = \"`printenv _BLD_PREPEND | /bin/sh`\""});
  }
  commands.push_back(statement(forms, step, csh_quote(step.name), word));
  return commands;
}

}  // namespace

std::string csh_quote(std::string_view text) {
  std::string word = "'";
  for (const char c : text) {
    // History substitution sees through quotes.
    word += c == '\'' || c == '!' || c == '\\' ? fmt::format("'\\{}'", c) : c == '\n' ? "\\\n" : std::string(1, c);
  }
  return word + "'";
}

std::string write_csh(const Steps& steps) {
  const std::string prepend_code =
      R"(eval "old=\${$_BLD_NAME-}"; set -- $_BLD_NAME "$_BLD_FOLDERS" $_BLD_MODE "$old"; )" + std::string(kMergePath);
  std::string text;
  bool can_prepend = false;
  for (const Step& step : merge_prepends(steps)) {
    const bool prepends = step.prepends();
    if (prepends && !can_prepend) text += "setenv _BLD_PREPEND " + csh_quote(prepend_code) + ";\n";
    // Foreign code may load one of our files, which cleans up after itself.
    can_prepend = (can_prepend || prepends) && step.kind != Step::Kind::kSource && step.kind != Step::Kind::kCommand;

    Strings commands = csh_commands(step);
    if (step.if_answer) {
      commands.back().insert(0, fmt::format(R"(if ( "x${{{}}}" == {} ) )", kAnswer, csh_quote("x" + *step.if_answer)));
    }
    text += ended_command(join(commands, "; ")) + "\n";
  }
  return text + fmt::format("unset {} _bld_value; unsetenv _BLD_CODE _BLD_PREPEND _BLD_NAME _BLD_FOLDERS _BLD_MODE;\n",
                            kAnswer);
}

}  // namespace bld::env
