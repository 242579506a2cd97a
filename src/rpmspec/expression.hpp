#pragma once

// The expressions of %if and %[...]:
//   choice     = logical ["?" choice ":" choice]
//   logical    = comparison {("&&" | "||") comparison}
//   comparison = sum {("==" | "!=" | "<=" | ">=" | "<" | ">") sum}
//   sum        = product {("+" | "-") product}
//   product    = term {("*" | "/") term}
//   term       = NUMBER | "STRING" | v"VERSION" | "(" choice ")" | "-" term | "!" term

#include <functional>
#include <string>
#include <string_view>

namespace bld::rpmspec {

constexpr int kExpressionDepthLimit = 200;

struct ExpressionResult {
  std::string text;
  bool truth = false;
};

using TermExpander = std::function<std::string(std::string_view term, int depth)>;
// With `expand`, as in %[...], each term's macros are expanded, and only if its value is needed. An expression among
// those macros starts at the term's `depth`: all of them share one stack, and so one limit.
ExpressionResult evaluate_expression(std::string_view text, const TermExpander& expand = {}, int depth = 0);

}  // namespace bld::rpmspec
