#include <fmt/format.h>

#include "env/writers.hpp"

namespace bld::env {
namespace {

// csh has no functions, and expands `$` inside backquotes too early. So sh gets its code from the environment.
Strings csh_capture(const std::string& assignment, const std::string& sh_code) {
  return {"setenv _BLD_CODE " + csh_quote(sh_code), assignment + " \"`printenv _BLD_CODE | /bin/sh`\""};
}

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
  Strings commands;
  const std::string word = csh_word(step.value, commands);
  switch (step.kind) {
    case Step::Kind::kSet:
      commands.push_back(fmt::format("set {} = {}", step.name, word));
      break;
    case Step::Kind::kExport:
      // A shell variable would hide the new value.
      append(commands, {"unset " + step.name, fmt::format("setenv {} {}", step.name, word)});
      break;
    case Step::Kind::kDefault:
      commands.push_back(fmt::format("if ( ! $?{0} ) setenv {0} {1}", step.name, word));
      break;
    case Step::Kind::kUnset:
      commands.push_back(fmt::format("eval 'unset {0}; unsetenv {0}'", step.name));
      break;
    case Step::Kind::kPrepend:
    case Step::Kind::kPrependIfFolder:
      append(commands, {"setenv _BLD_NAME " + step.name, "setenv _BLD_FOLDERS " + word,
                        fmt::format("setenv _BLD_MODE {}", merge_mode(step)),
                        "set _bld_value = \"`printenv _BLD_PREPEND | /bin/sh`\"",
                        fmt::format(R"(if ( "x${{_bld_value}}" != x ) setenv {} "${{_bld_value}}")", step.name)});
      break;
    case Step::Kind::kAsk:
      return csh_capture(fmt::format("set {} =", kAnswer), fmt::format("({}) 2>/dev/null; :", step.value.text()));
    case Step::Kind::kSource:
      commands.push_back("source " + word);
      break;
    case Step::Kind::kAlias:
      commands.push_back(fmt::format("alias {} {}", csh_quote(step.name), word));
      break;
    case Step::Kind::kCommand:
      return {step.value.text()};
  }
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
