#include "cli/parser.hpp"

#include <CLI/CLI.hpp>

#include "base/error.hpp"
#include "cli/version.hpp"

namespace bld::cli {
namespace {

// CLI11 takes an option's type from a variable. The values are read from the option itself, so all can share these.
struct Variables {
  std::string text;
  Strings list;
};

void declare(CLI::App& app, const Argument& argument, Variables& variables) {
  using Kind = Argument::Kind;
  if (argument.kind == Kind::kFlag) app.add_flag(argument.name, argument.help);
  if (argument.kind == Kind::kFlag || argument.kind == Kind::kBuiltIn) return;
  CLI::Option* option = argument.kind == Kind::kList ? app.add_option(argument.name, variables.list, argument.help)
                                                     : app.add_option(argument.name, variables.text, argument.help);
  option->type_name(argument.form)->required(argument.need == Need::kRequired);
  if (argument.kind == Kind::kText && argument.is_option()) option->take_last();
  // One value each time, so that a package's name after it is not taken for another.
  if (argument.kind == Kind::kList && argument.is_option()) option->allow_extra_args(false);
  if (argument.kind != Kind::kNumber) return;
  const CLI::Range whole(static_cast<int>(argument.least), static_cast<int>(argument.most));
  option->check((argument.form == "N" ? whole : CLI::Range(argument.least, argument.most)).description(""));
}

void declare(CLI::App& app, const Command& command, Variables& variables) {
  app.footer(std::string(app.get_parent() == nullptr
                             ? "These options also go after the command, and 'bld COMMAND --help' shows its own."
                             : "'bld --help' lists the options that all commands share.") +
             "\n\nExample:\n  " + command.example);
  for (const Argument& argument : command.arguments) declare(app, argument, variables);
  if (!command.commands.empty()) app.require_subcommand(0, 1);
  for (const Command& inner : command.commands)
    declare(*app.add_subcommand(inner.name, inner.summary)->group(inner.task), inner, variables);
}

// The command that the words name, as far as they name one.
std::pair<const CLI::App&, const Command&> innermost(const CLI::App& app, const Command& command) {
  if (app.get_subcommands().empty()) return {app, command};
  const CLI::App& inner = *app.get_subcommands()[0];
  return innermost(inner, *std::ranges::find(command.commands, inner.get_name(), &Command::name));
}

std::string full_name(const CLI::App& app) {
  return app.get_parent() == nullptr ? app.get_name() : full_name(*app.get_parent()) + " " + app.get_name();
}

Strings long_options(const CLI::App& command) {
  Strings names = command.get_parent() == nullptr ? Strings{} : long_options(*command.get_parent());
  for (const CLI::Option* option : command.get_options()) {
    for (const auto& name : option->get_lnames()) names.push_back("--" + name);
  }
  return names;
}

Error usage_error(const CLI::App& app, const Command& top, const CLI::ParseError& error) {
  const auto [command, declared] = innermost(app, top);
  const bool takes_trailing = declared.trailing == Trailing::kTaken;
  const std::string see_help = "see '" + full_name(command) + " --help'";
  Strings names;
  for (const Command& inner : declared.commands) names.push_back(inner.name);
  const Strings unknown = app.remaining(true);
  if (unknown.empty()) return Error::usage(error.what()).note("example: " + declared.example).hint(see_help);
  if (unknown[0].starts_with('-')) {
    const std::string option = split(unknown[0], '=')[0];
    const std::string guess = option.starts_with("--") ? did_you_mean(option, long_options(command)) : "";
    return Error::usage("'" + full_name(command) + "' has no option " + option)
        .hint(!guess.empty()   ? guess
              : takes_trailing ? "write a command and its options after '--'; " + see_help
                               : see_help);
  }
  if (names.empty()) {
    return Error::usage("'" + full_name(command) + "' did not expect '" + unknown[0] + "'")
        .hint(takes_trailing ? "write the command after '--'" : see_help);
  }
  // What Spack, EasyBuild and the module tools call them.
  static const std::map<std::string, std::string> of_others{
      {"avail", "'bld list --available' lists the specs, and 'bld list' what is installed"},
      {"search", "'bld list --available WORD' searches the specs' names and summaries"},
      {"find", "'bld list' lists what is installed, and 'bld list --available' the specs"},
      {"show", "'bld info PKG' describes a package"}};
  const std::string guess =
      of_others.contains(unknown[0]) && &command == &app ? of_others.at(unknown[0]) : did_you_mean(unknown[0], names);
  return Error::usage("unknown command '" + unknown[0] + "'").hint(guess.empty() ? see_help : guess);
}

void read_values(const CLI::App& app, const Command& command, Given& given) {
  for (const Argument& argument : command.arguments) {
    const CLI::Option& option = *app.get_option(argument.names().back());
    // A flag may be written as --json=false.
    const bool is_off = argument.kind == Argument::Kind::kFlag && option.count() > 0 && !option.as<bool>();
    given[argument.names().back()] = is_off ? Strings() : option.results();
  }
}

}  // namespace

std::function<int(Cli&)> parse(const Command& top, const Strings& words, bool has_trailing, Given& given) {
  Variables variables;
  CLI::App app(top.summary, top.name);
  app.set_version_flag("--version", std::string("bld ") + version());
  app.fallthrough();
  declare(app, top, variables);
  try {
    app.parse(Strings(words.rbegin(), words.rend()));
  } catch (const CLI::Success& done) {
    return [status = app.exit(done)](Cli&) { return status; };
  } catch (const CLI::ParseError& error) {
    throw usage_error(app, top, error);
  }
  const auto [chosen, command] = innermost(app, top);
  if (has_trailing && command.trailing == Trailing::kRefused)
    throw Error::usage("'" + full_name(chosen) + "' takes nothing after '--'").hint("leave out the '--'");
  read_values(app, top, given);
  read_values(chosen, command, given);
  if (command.run) return command.run;
  std::fputs(app.help().c_str(), stderr);
  return [](Cli&) { return static_cast<int>(Error::Kind::kUsage); };
}

}  // namespace bld::cli
