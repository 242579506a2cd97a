#pragma once

#include <functional>
#include <map>
#include <memory>

#include "base/text.hpp"

// Only parser.cpp includes CLI11, which takes longer to compile than all the commands together.
namespace CLI {
class App;
}

namespace bld::cli {

enum class Need { kOptional, kRequired };
// Whether a command takes words after "--".
enum class Trailing { kRefused, kTaken };

// The arguments of one command. Each is bound to a variable, which must outlive the parse.
// A name that starts with a dash is an option, and any other is positional. `form` stands for the value in the help.
class Arguments {
 public:
  explicit Arguments(CLI::App& app) : app_(&app) {}

  Arguments& word(const std::string& name, std::string& value, const std::string& help, Need need = Need::kRequired);
  Arguments& words(const std::string& name, Strings& values, const std::string& help, Need need = Need::kRequired);
  Arguments& flag(const std::string& name, bool& value, const std::string& help);
  Arguments& option(const std::string& name, std::string& value, const std::string& form, const std::string& help,
                    Need need = Need::kOptional);
  Arguments& option(const std::string& name, const std::function<void(const std::string&)>& set,
                    const std::string& form, const std::string& help);
  Arguments& repeated(const std::string& name, Strings& values, const std::string& form, const std::string& help);
  Arguments& number(const std::string& name, int& value, int least, int most, const std::string& help);
  Arguments& number(const std::string& name, double& value, double least, double most, const std::string& help);

  // What was given for an option, after the parse.
  Strings given(const std::string& name) const;

 private:
  CLI::App* app_;
};

struct OptionHelp {
  Strings names;     // without a dash for a positional one
  std::string form;  // empty for a flag
  std::string help;
};

struct CommandHelp {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<OptionHelp> options;
  std::vector<CommandHelp> commands;
};

class Parser {
 public:
  Parser(const std::string& summary, const std::string& version, const std::string& footer);
  ~Parser();

  // Accepted before and after any command.
  Arguments shared() const;
  // A name of two words, as "cache push", belongs to the group of the first.
  // Without a summary, the help leaves it out.
  Arguments command(const std::string& name, const std::string& summary, const std::string& example,
                    std::function<int()> run, Trailing trailing);
  void group(const std::string& name, const std::string& summary, const std::string& example);
  CommandHelp help() const;
  // Returns the chosen command, or one that prints the help. Bad usage throws.
  std::function<int()> parse(const Strings& arguments, const Strings& trailing);

 private:
  struct Command {
    std::function<int()> run;
    Trailing trailing = Trailing::kRefused;
  };

  bool takes_trailing() const;

  std::unique_ptr<CLI::App> app_;
  std::map<const CLI::App*, Command> commands_;
};

}  // namespace bld::cli
