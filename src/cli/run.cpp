#include <fcntl.h>
#include <sys/mman.h>

#include "app/environment.hpp"
#include "cli/command.hpp"
#include "isa/cpu.hpp"
#include "os/process.hpp"

namespace bld::cli {
namespace {

struct RunArguments {
  Strings targets;
  std::string level;
};

int run_in_environment(Cli& cli, const RunArguments& arguments) {
  if (cli.trailing().empty()) {
    throw Error::usage("no command to run")
        .hint(fmt::format("write it after '--': bld run {} -- COMMAND", arguments.targets[0]));
  }
  isa::chosen_level(arguments.level, {});
  app::Project& project = cli.project();
  const std::vector<Manifest> packages = project.usable(arguments.targets);
  const os::Sysroot system = project.system_of(packages[0]);
  // Through a file, since the script of a large stack outgrows the kernel's limit for one argument.
  const os::Fd script(::memfd_create("bld-env", 0));
  if (!script) throw Error::system("cannot make a file in memory");
  os::write_all(script.get(), app::environment_script(project.store(), packages, env::Shell::kSh, arguments.level),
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

}  // namespace

void add_run(Cli& cli) {
  const auto arguments = std::make_shared<RunArguments>();
  auto command = cli.command(
      "run", "Run the command after '--' with installed packages set up",
      "bld run xxhash --level x86-64-v3 -- xxhsum -b5",
      [&cli, arguments] { return run_in_environment(cli, *arguments); }, Trailing::kTaken);
  command.words("packages", arguments->targets, "PKG, PKG@VERSION or PKG/HASH");
  command.option("--level", arguments->level, "L", "Force this level, or the 'best', on programs and libraries");
}

}  // namespace bld::cli
