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

std::string fish_statement(const Step& step) {
  const std::string word = fish_word(step.value);
  switch (step.kind) {
    case Step::Kind::kSet:
      return fmt::format("set -g {} {};", step.name, word);
    case Step::Kind::kExport:
      return fmt::format("set -gx {} {};", step.name, word);
    case Step::Kind::kDefault:
      return fmt::format("set -q {0}; or set -gx {0} {1};", step.name, word);
    case Step::Kind::kUnset:
      return fmt::format("set -eg {};", step.name);
    case Step::Kind::kPrepend:
    case Step::Kind::kPrependIfFolder:
      return fmt::format("_bld_prepend {} {} {};", step.name, word, merge_mode(step));
    case Step::Kind::kAsk:
      return fmt::format("set -g {} (/bin/sh -c {} 2>/dev/null);", kAnswer, word);
    case Step::Kind::kAlias:
      return fmt::format("alias {} {};", fish_quote(step.name), word);
    case Step::Kind::kSource:
    case Step::Kind::kCommand:
      break;
  }
  throw std::logic_error("fish cannot run another shell's code");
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
