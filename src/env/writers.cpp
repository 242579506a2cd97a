#include "env/writers.hpp"

#include <fmt/format.h>

namespace bld::env {
namespace {

std::string sh_word(const Value& value) {
  std::string word;
  for (const auto& piece : value.pieces)
    word += piece.is_variable ? "\"${" + piece.text + "-}\"" : shell_quote(piece.text);
  return word;
}

// `_bld_prepend NAME FOLDERS [MODE]`. One new folder is the usual case and needs no process. Cutting an item out
// with ${x%...} would take quadratic time.
std::string sh_prepend_function() {
  return R"(_bld_prepend() { eval "_bld_path=\${$1-}"; _bld_mode=${3-}; )"
         R"(case :$_bld_path: in *:"$2":*) _bld_mode=${3:-all};; esac; )"
         R"(if [ -z "$_bld_mode" ]; then export "$1=$2${_bld_path:+:$_bld_path}"; elif _bld_path=$(/bin/sh -c )" +
         shell_quote(kMergePath) +
         R"( sh "$1" "$2" $_bld_mode "$_bld_path"); then export "$1=$_bld_path"; fi; unset _bld_path _bld_mode; };)";
}

std::string sh_prepend(const Step& step, const std::string& word, bool fresh) {
  const bool checked = step.kind == Step::Kind::kPrependIfFolder;
  if (step.name == "MANPATH" || (has_text(word, ":") && (checked || !fresh))) {
    return fmt::format("_bld_prepend {} {} {};", step.name, word, merge_mode(step));
  }
  return (checked ? fmt::format("[ ! -d {} ] || ", word) : "") +
         (fresh ? fmt::format(R"(export {0}={1}"${{{0}:+:${0}}}";)", step.name, word)
                : fmt::format("_bld_prepend {} {};", step.name, word));
}

// Ends a spec's own command with a semicolon, where the shells allow one.
std::string ended_command(const std::string& command) {
  const Strings all = words(command);
  const bool open = all.empty() || contains(Strings{"then", "else", "do", "{"}, all.back()) ||
                    all.back().ends_with(';') || all.back().ends_with('&');
  return open ? command : command + ";";
}

// None of these fails under `set -eu`.
std::string sh_statement(const Step& step, bool fresh) {
  static const StepForms forms{{Step::Kind::kSet, "{0}={1};"},
                               {Step::Kind::kExport, "export {0}={1};"},
                               {Step::Kind::kDefault, R"([ -n "${{{0}+set}}" ] || export {0}={1};)"},
                               {Step::Kind::kUnset, "unset {0};"},
                               {Step::Kind::kAsk, "{2}=$(/bin/sh -c {1} 2>/dev/null) || {2}=;"},
                               {Step::Kind::kSource, ". {1};"},
                               {Step::Kind::kAlias, "alias {0}={1};"}};
  if (step.kind == Step::Kind::kCommand) return ended_command(step.value.text());
  const std::string word = sh_word(step.value);
  return step.prepends() ? sh_prepend(step, word, fresh) : statement(forms, step, shell_quote(step.name), word);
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

std::string fish_quote(std::string_view text) {
  return "'" + replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'") + "'";
}

std::string fish_word(const Value& value) {
  std::string word;
  for (const auto& piece : value.pieces) word += piece.is_variable ? "\"$" + piece.text + "\"" : fish_quote(piece.text);
  return word;
}

// fish cannot run another shell's code, and so has no kSource and no kCommand.
std::string fish_statement(const Step& step) {
  static const StepForms forms{{Step::Kind::kSet, "set -g {0} {1};"},
                               {Step::Kind::kExport, "set -gx {0} {1};"},
                               {Step::Kind::kDefault, "set -q {0}; or set -gx {0} {1};"},
                               {Step::Kind::kUnset, "set -eg {0};"},
                               {Step::Kind::kPrepend, "_bld_prepend {0} {1} all;"},
                               {Step::Kind::kPrependIfFolder, "_bld_prepend {0} {1} existing;"},
                               {Step::Kind::kAsk, "set -g {2} (/bin/sh -c {1} 2>/dev/null);"},
                               {Step::Kind::kAlias, "alias {0} {1};"}};
  return statement(forms, step, fish_quote(step.name), fish_word(step.value));
}

}  // namespace

std::string statement(const StepForms& forms, const Step& step, const std::string& quoted_name,
                      const std::string& word) {
  return fmt::format(fmt::runtime(forms.at(step.kind)), step.kind == Step::Kind::kAlias ? quoted_name : step.name, word,
                     kAnswer);
}

std::string write_sh(const Steps& steps, bool fresh) {
  std::string text;
  for (const Step& step : merge_prepends(steps)) {
    if (step.if_answer) text += fmt::format(R"([ "${}" != {} ] || )", kAnswer, shell_quote(*step.if_answer));
    text += sh_statement(step, fresh) + "\n";
  }
  if (has_text(text, "_bld_prepend ")) text.insert(0, sh_prepend_function() + "\n");
  return has_text(text, kAnswer) ? text + fmt::format("unset {};\n", kAnswer) : text;
}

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

std::string write_fish(const Steps& steps) {
  std::string text = fmt::format(R"(function _bld_prepend; set -l _bld_path (/bin/sh -c {} sh $argv "$$argv[1]"); )"
                                 "and set -gx --path $argv[1] $_bld_path; end;\n",
                                 fish_quote(kMergePath));
  for (const Step& step : merge_prepends(steps)) {
    text += step.if_answer ? fmt::format("if test \"${}\" = {}; {} end;\n", kAnswer, fish_quote(*step.if_answer),
                                         fish_statement(step))
                           : fish_statement(step) + "\n";
  }
  return text + fmt::format("set -eg {}; functions -e _bld_prepend;\n", kAnswer);
}

}  // namespace bld::env
