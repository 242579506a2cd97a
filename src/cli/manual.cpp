#include "cli/command.hpp"
#include "cli/version.hpp"

namespace bld::cli {
namespace {

std::string roff(const std::string& text) {
  return "\\&" + replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq");
}

std::string roff_options(const Command& command) {
  std::string text;
  for (const Argument& option : command.arguments) {
    const std::string names = roff(join(option.names(), ", "));
    text += option.is_option()
                ? fmt::format(".TP\n\\fB{}\\fR{}\n", names, option.form.empty() ? "" : " " + roff(option.form))
                : fmt::format(".TP\n\\fI{}\\fR\n", names);
    text += roff(option.help) + "\n";
  }
  return text;
}

std::string roff_commands(const Command& parent, const std::string& path) {
  std::string text;
  for (const Command& command : parent.commands) {
    if (command.task.empty()) continue;
    const std::string name = path + " " + command.name;
    text += !command.commands.empty()
                ? roff_commands(command, name)
                : fmt::format(".SS {}\n{}.\n{}.PP\nExample:\n.B {}\n", name, roff(command.summary),
                              roff_options(command), roff(command.example));
  }
  return text;
}

int print_manual(Cli& cli) {
  const Command& top = cli.top();
  print(fmt::format(R"(.TH BLD 1 "" "bld {}"
.nh
.ad l
.SH NAME
bld \- build packages for several CPU levels, and prove each binary
.SH SYNOPSIS
.B bld
.RI [ OPTION ...] " COMMAND " [ ARGUMENT ...]
.SH DESCRIPTION
{}
.SH OPTIONS
These go before or after the command.
{}.SH COMMANDS
{}.SH EXIT STATUS
0 when done, 1 when a build, check or comparison failed, and 2 for bad usage, configuration or specs.
.SH FILES
.TP
.I build.yaml
The settings: the nearest such file from the current folder upward, else the one installed with the starter specs.
.TP
.I $XDG_DATA_HOME/bld
The default root, with the installed packages and the logs. Without the variable it is below ~/.local/share.
.TP
.I $XDG_CACHE_HOME/bld
Downloads and the compile cache. Without the variable it is below ~/.cache.
.SH SEE ALSO
The full manual is in share/doc/bld of the installation. Start with docs/getting\-started.md.
)",
                    version(), roff(top.summary), roff_options(top), roff_commands(top, "bld")));
  return 0;
}

const Registered kManual("manual", "Print the manual page", "bld manual | man -l -", print_manual);

}  // namespace
}  // namespace bld::cli
