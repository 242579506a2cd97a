#pragma once

#include "env/script.hpp"

namespace bld::env {

// Literal text and references to variables. An unset variable gives nothing.
struct Value {
  struct Piece {
    std::string text;
    bool is_variable = false;
  };
  std::vector<Piece> pieces;

  static Value literal(std::string text) { return {{{std::move(text)}}}; }
  static Value variable(std::string name) { return {{{std::move(name), true}}}; }
  // $NAME and ${NAME} are references, except that those in `known` become their text.
  static Value parse(std::string_view text, const Macros& known);

  bool is_literal() const { return std::ranges::none_of(pieces, &Piece::is_variable); }
  // With each reference as ${NAME}.
  std::string text() const;
};

bool is_variable_name(std::string_view text);

// One change to an environment, in no particular language. There are no blocks, since csh has none on one line.
struct Step {
  enum class Kind {
    kSet,      // a shell variable
    kExport,   // an environment variable
    kDefault,  // the same, unless the user has set it
    kUnset,
    kPrepend,          // moves folders, parted by colons, to the front of a search path
    kPrependIfFolder,  // the same, for those that exist when the step runs
    kAsk,              // sets kAnswer to the line that /bin/sh prints for the command in `value`
    kSource,           // of the file in `value`
    kCommand,          // `value`, in the shell's own language
    kAlias,
  };

  Kind kind;
  std::string name;
  Value value;
  std::optional<std::string> if_answer;  // the step applies only if the last kAsk gave this

  bool prepends() const { return kind == Kind::kPrepend || kind == Kind::kPrependIfFolder; }
};
using Steps = std::vector<Step>;

// The same effect with few changes to each search path. A shell copies the whole path for every change.
Steps merge_prepends(const Steps& steps);

constexpr std::string_view kAnswer = "_bld_answer";

}  // namespace bld::env
