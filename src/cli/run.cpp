// `prefix`, `env` and `run`, which hand installed packages to a script, a shell or a command.

#include <sys/mman.h>

#include "app/environment.hpp"
#include "cli/command.hpp"
#include "os/process.hpp"

namespace bld::cli {
namespace {

int print_prefix(Cli& cli) {
  const std::string prefix = cli.project().store().prefix(cli.project().usable(cli.list("packages")).front());
  cli.answer({{"prefix", prefix}}, prefix + "\n");
  return 0;
}

int print_environment(Cli& cli) {
  const env::Shell shell = env::parse_shell(cli.text("--shell", "sh"));
  const std::string level = cli.level();
  app::Project& project = cli.project();
  const std::string script =
      app::environment_script(project.store(), project.usable(cli.list("packages")), shell, level);
  cli.answer({{"script", script}}, script);
  return 0;
}

int run_in_environment(Cli& cli) {
  if (cli.trailing().empty()) {
    throw Error::usage("no command to run")
        .hint(fmt::format("write it after '--': bld run {} -- COMMAND", cli.list("packages")[0]));
  }
  const std::string level = cli.level();
  app::Project& project = cli.project();
  const std::vector<Manifest> packages = project.usable(cli.list("packages"));
  const os::Sysroot system = project.system_of(packages[0]);
  // Through a file, since the script of a large stack outgrows the kernel's limit for one argument.
  const os::Fd script(::memfd_create("bld-env", 0));
  if (!script) throw Error::system("cannot make a file in memory");
  os::write_all(script.get(), app::environment_script(project.store(), packages, env::Shell::kSh, level),
                "the environment");
  Strings argv{
      "/bin/bash", "--norc", "-c",
      fmt::format("_bld_run() {{ . /proc/self/fd/{0}; }}; _bld_run; exec {0}<&-; exec -- \"$@\"", script.get()),
      "bld run"};
  append(argv, cli.trailing());
  os::Environment env = os::current_environment();
  if (system.is_image()) env["PATH"] += ":" + std::string(sandbox::kHostPath);
  os::replace_process(app::command_in(system, project.store(), argv), env);
}

const Argument kUsedPackages = arg::words("packages", "PKG, PKG@VERSION or PKG/HASH");
const Argument kForcedLevel = arg::option("--level", "L", "Force this level, or the 'best', on programs and libraries");
const Registered kPrefix("prefix", "Print an installed package's folder", "ls \"$(bld prefix ucx)/lib\"", print_prefix,
                         {arg::words("packages",
                                     "PKG, PKG@VERSION or PKG/HASH; then any PKG@VERSION that it was built with")});
const Registered kEnv("env", "Print the commands that set up installed packages", "eval \"$(bld env ucx)\"",
                      print_environment,
                      {kUsedPackages, arg::option("--shell", "SHELL", "sh (the default), csh or fish"), kForcedLevel});
const Registered kRun("run", "Run the command after '--' with installed packages set up",
                      "bld run xxhash --level best -- xxhsum -b5", run_in_environment, {kUsedPackages, kForcedLevel},
                      Trailing::kTaken);

}  // namespace
}  // namespace bld::cli
