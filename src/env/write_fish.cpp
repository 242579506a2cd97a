#include <fmt/core.h>

#include "env/writers.hpp"

namespace bld::env {
namespace {

constexpr std::string_view kFishPrepend =
    R"(function _bld_prepend -a _bld_name _bld_folder; set -l _bld_kept $_bld_folder; )"
    R"(if test -n "$$_bld_name"; for _bld_item in (string split : -- $$_bld_name); )"
    R"(test "$_bld_item" = $_bld_folder; or set -a _bld_kept $_bld_item; end; )"
    R"(else if test $_bld_name = MANPATH; set -a _bld_kept ''; end; set -gx --path $_bld_name $_bld_kept; end;)";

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
      return fmt::format("_bld_prepend {} {};", step.name, word);
    case Step::Kind::kPrependIfFolder:
      return fmt::format("test -d {1}; and _bld_prepend {0} {1};", step.name, word);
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
  std::string text = std::string(kFishPrepend) + "\n";
  for (const Step& step : steps) {
    text += step.if_answer ? fmt::format("if test \"${}\" = {}; {} end;\n", kAnswer, fish_quote(*step.if_answer),
                                         fish_statement(step))
                           : fish_statement(step) + "\n";
  }
  return text + fmt::format("set -eg {}; functions -e _bld_prepend;\n", kAnswer);
}

}  // namespace bld::env
