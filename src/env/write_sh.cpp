#include <fmt/format.h>

#include "env/writers.hpp"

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

}  // namespace

std::string statement(const StepForms& forms, const Step& step, const std::string& quoted_name,
                      const std::string& word) {
  return fmt::format(fmt::runtime(forms.at(step.kind)), step.kind == Step::Kind::kAlias ? quoted_name : step.name, word,
                     kAnswer);
}

std::string ended_command(const std::string& command) {
  const Strings all = words(command);
  const bool open = all.empty() || contains(Strings{"then", "else", "do", "{"}, all.back()) ||
                    all.back().ends_with(';') || all.back().ends_with('&');
  return open ? command : command + ";";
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

}  // namespace bld::env
