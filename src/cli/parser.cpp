#include "cli/parser.hpp"

#include <CLI/CLI.hpp>

#include "base/error.hpp"

namespace bld::cli {
namespace {

CLI::App& add_subcommand(CLI::App& parent, const std::string& name, const std::string& summary,
                         const std::string& example) {
  return *parent.add_subcommand(name, summary)
              ->footer("'bld --help' lists the options that all commands share.\n\nExample:\n  " + example);
}

// The command that the words name, as far as they name one.
CLI::App& innermost(CLI::App& app) {
  return app.get_subcommands().empty() ? app : innermost(*app.get_subcommands()[0]);
}

std::string full_name(const CLI::App& app) {
  return app.get_parent() == nullptr ? app.get_name() : full_name(*app.get_parent()) + " " + app.get_name();
}

CommandHelp help_of(const CLI::App& app) {
  const Strings footer = lines(app.get_footer());
  CommandHelp help{app.get_name(), app.get_description(), std::string(trim(footer.back()))};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty() || (option == app.get_help_ptr() && app.get_parent() != nullptr)) continue;
    Strings names;
    for (const auto& name : option->get_snames()) names.push_back("-" + name);
    for (const auto& name : option->get_lnames()) names.push_back("--" + name);
    if (names.empty()) names.push_back(option->get_name());
    help.options.push_back(
        {names, option->get_expected_max() == 0 ? "" : option->get_type_name(), option->get_description()});
  }
  for (const CLI::App* sub : app.get_subcommands([](const CLI::App* next) { return !next->get_group().empty(); })) {
    help.commands.push_back(help_of(*sub));
  }
  return help;
}

Strings long_options(const CLI::App& command) {
  Strings names = command.get_parent() == nullptr ? Strings{} : long_options(*command.get_parent());
  for (const CLI::Option* option : command.get_options()) {
    for (const auto& name : option->get_lnames()) names.push_back("--" + name);
  }
  return names;
}

Error usage_error(CLI::App& app, const CLI::ParseError& error, bool takes_trailing) {
  CLI::App& command = innermost(app);
  const std::string see_help = "see '" + full_name(command) + " --help'";
  Strings names;
  for (const CLI::App* sub : command.get_subcommands([](const CLI::App*) { return true; })) {
    names.push_back(sub->get_name());
  }
  const Strings unknown = app.remaining(true);
  if (unknown.empty()) return Error::usage(error.what()).note("example: " + help_of(command).example).hint(see_help);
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

}  // namespace

Arguments& Arguments::word(const std::string& name, std::string& value, const std::string& help, Need need) {
  app_->add_option(name, value, help)->type_name("")->required(need == Need::kRequired);
  return *this;
}

Arguments& Arguments::words(const std::string& name, Strings& values, const std::string& help, Need need) {
  app_->add_option(name, values, help)->type_name("")->required(need == Need::kRequired);
  return *this;
}

Arguments& Arguments::flag(const std::string& name, bool& value, const std::string& help) {
  app_->add_flag(name, value, help);
  return *this;
}

Arguments& Arguments::option(const std::string& name, std::string& value, const std::string& form,
                             const std::string& help, Need need) {
  app_->add_option(name, value, help)->type_name(form)->take_last()->required(need == Need::kRequired);
  return *this;
}

Arguments& Arguments::option(const std::string& name, const std::function<void(const std::string&)>& set,
                             const std::string& form, const std::string& help) {
  app_->add_option_function<std::string>(name, set, help)->type_name(form)->take_last();
  return *this;
}

Arguments& Arguments::repeated(const std::string& name, Strings& values, const std::string& form,
                               const std::string& help) {
  // One value each time, so that a package's name after it is not taken for another.
  app_->add_option(name, values, help)->type_name(form)->allow_extra_args(false);
  return *this;
}

Arguments& Arguments::number(const std::string& name, int& value, int least, int most, const std::string& help) {
  app_->add_option(name, value, help)->check(CLI::Range(least, most).description(""))->type_name("N");
  return *this;
}

Arguments& Arguments::number(const std::string& name, double& value, double least, double most,
                             const std::string& help) {
  app_->add_option(name, value, help)->check(CLI::Range(least, most).description(""))->type_name("X");
  return *this;
}

Strings Arguments::given(const std::string& name) const { return app_->get_option(name)->results(); }

Parser::Parser(const std::string& summary, const std::string& version, const std::string& footer)
    : app_(std::make_unique<CLI::App>(summary, "bld")) {
  app_->set_version_flag("--version", version);
  app_->footer(footer);
  app_->fallthrough();
  app_->require_subcommand(0, 1);
}

Parser::~Parser() = default;

Arguments Parser::shared() const { return Arguments(*app_); }

Arguments Parser::command(const std::string& name, const std::string& summary, const std::string& example,
                          std::function<int()> run, Trailing trailing) {
  const Strings words = split(name, ' ');
  CLI::App& parent = words.size() == 1 ? *app_ : *app_->get_subcommand(words.front());
  CLI::App& command = add_subcommand(parent, words.back(), summary, example);
  if (summary.empty()) command.group("");
  commands_[&command] = {std::move(run), trailing};
  return Arguments(command);
}

void Parser::group(const std::string& name, const std::string& summary, const std::string& example) {
  add_subcommand(*app_, name, summary, example).require_subcommand(0, 1);
}

CommandHelp Parser::help() const { return help_of(*app_); }

bool Parser::takes_trailing() const {
  const auto chosen = commands_.find(&innermost(*app_));
  return chosen != commands_.end() && chosen->second.trailing == Trailing::kTaken;
}

std::function<int()> Parser::parse(const Strings& arguments, const Strings& trailing) {
  try {
    app_->parse(Strings(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& done) {
    return [status = app_->exit(done)] { return status; };
  } catch (const CLI::ParseError& error) {
    throw usage_error(*app_, error, takes_trailing());
  }
  if (!trailing.empty() && !takes_trailing()) {
    throw Error::usage("'" + full_name(innermost(*app_)) + "' takes nothing after '--'").hint("leave out the '--'");
  }
  const auto chosen = commands_.find(&innermost(*app_));
  if (chosen != commands_.end()) return chosen->second.run;
  return [help = app_->help()] {
    std::fputs(help.c_str(), stderr);
    return static_cast<int>(Error::Kind::kUsage);
  };
}

}  // namespace bld::cli
