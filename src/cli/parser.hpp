#pragma once

#include <functional>
#include <map>

#include "base/text.hpp"

// A command is plain data, from which the parser, the help, the manual page and the completions are all made.
// Only parser.cpp includes CLI11, which takes longer to compile than all the commands together.
namespace bld::cli {

class Cli;

enum class Need { kOptional, kRequired };
// Whether a command takes words after "--".
enum class Trailing { kRefused, kTaken };

struct Argument {
  enum class Kind { kFlag, kText, kList, kNumber, kBuiltIn };

  Kind kind;
  std::string name;  // "-k,--keep-going"; without a dash it is positional
  std::string form;  // stands for the value in the help; a number's is "N" if it must be whole, or else "X"
  std::string help;
  Need need = Need::kOptional;
  double least = 0;
  double most = 0;

  Strings names() const { return split(name, ','); }
  bool is_option() const { return name.starts_with('-'); }
};

namespace arg {

inline Argument word(const char* name, const char* help, Need need = Need::kRequired) {
  return {Argument::Kind::kText, name, "", help, need};
}
inline Argument words(const char* name, const char* help, Need need = Need::kRequired) {
  return {Argument::Kind::kList, name, "", help, need};
}
inline Argument flag(const char* name, const char* help) { return {Argument::Kind::kFlag, name, "", help}; }
inline Argument option(const char* name, const char* form, const char* help, Need need = Need::kOptional) {
  return {Argument::Kind::kText, name, form, help, need};
}
inline Argument repeated(const std::string& name, const std::string& form, const std::string& help) {
  return {Argument::Kind::kList, name, form, help};
}
inline Argument number(const char* name, const char* form, double least, double most, const char* help) {
  return {Argument::Kind::kNumber, name, form, help, Need::kOptional, least, most};
}

}  // namespace arg

struct Command {
  std::string name;
  std::string summary;
  std::string example;           // a whole command line
  std::function<int(Cli&)> run;  // returns the exit status; a command that only holds others has none
  std::vector<Argument> arguments;
  Trailing trailing = Trailing::kRefused;
  std::string task;  // its heading in the help, which leaves out a command that has none
  std::vector<Command> commands;
};

// What the command line has given to each argument, by the argument's last name.
using Given = std::map<std::string, Strings>;

// Returns what to run: the chosen command, or one that prints the help. The arguments of `top` are accepted before and
// after any command. Bad usage throws.
std::function<int(Cli&)> parse(const Command& top, const Strings& words, bool has_trailing, Given& given);

}  // namespace bld::cli
