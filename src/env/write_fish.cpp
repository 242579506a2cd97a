#include <fmt/format.h>

#include "env/writers.hpp"

namespace bld::env {
namespace {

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
