#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/output_file.hpp"
#include "report/console.hpp"
#include "report/html.hpp"
#include "report/summary.hpp"

namespace bld::cli {
namespace {

Strings command_for_nodes(Cli& cli, const Strings& targets) {
  Strings command{fs::read_symlink("/proc/self/exe"), "build"};
  append(command, targets);
  const Strings given = cli.project_arguments();
  for (size_t i = 0; i < given.size(); i += 2) {
    // Only the submitting host uses the caches, and their addresses may hold passwords.
    if (given[i] != "--cache" && given[i] != "--trust") append(command, {given[i], given[i + 1]});
  }
  if (cli.project().settings().offline) command.emplace_back("--offline");
  return command;
}

int build_packages(Cli& cli, build::Request request, const std::string& executor, const std::string& report_file) {
  if (executor == "slurm") {
    if (request.check_reproducible) throw Error::usage("--check-reproducible does not work with --executor slurm");
    request.slurm_command = command_for_nodes(cli, request.targets);
  } else if (executor != "local") {
    throw Error::usage("--executor takes 'local' or 'slurm', not '" + executor + "'");
  }
  if (request.check_reproducible && !cli.project().settings().sandbox) {
    throw Error::usage("--check-reproducible needs the sandbox: without it, each build has other paths");
  }
  request.rebuild |= request.check_reproducible;
  report::Summary summary;
  std::vector<Event> all;
  {
    report::Console console(cli.invocation());
    EventStream events;
    events.listen([&](const Event& event) {
      console.show(event);
      summary.add(event);
      if (!report_file.empty()) all.push_back(event);
    });
    cli.project().build(request, events);
  }
  if (cli.json()) {
    print_json(summary.json());
  } else {
    print(summary.text(cli.invocation()));
  }
  if (!report_file.empty()) write_output_file(report_file, report::build_html(all));
  return summary.exit_status();
}

}  // namespace

void add_build(Cli& cli) {
  const auto request = std::make_shared<build::Request>();
  const auto executor = std::make_shared<std::string>("local");
  const auto report_file = std::make_shared<std::string>();
  auto command = cli.command(
      "build", "Build and install every variant, dependencies first", "bld build ucx",
      [&cli, request, executor, report_file] { return build_packages(cli, *request, *executor, *report_file); });
  command.words("packages", request->targets, "PKG or PKG@VERSION");
  command.option("--report", *report_file, "FILE", "Write an HTML report, also if the build fails");
  command.flag("-k,--keep-going", request->keep_going, "After a failure, build all that does not depend on it");
  command.flag("--rebuild", request->rebuild, "Build the named packages even if they are installed");
  command.flag("--check-reproducible", request->check_reproducible,
               "Build the named packages twice, and name the files that differ");
  command.option("--executor", *executor, "slurm", "Build each variant in a Slurm job");
  command.option("--slurm-job", request->slurm_job, "FILE", "How such a job starts bld; not for use by hand");
  command.flag("--force-relocation", request->force_relocation,
               "Take a cache's entry even if its built-in paths cannot all be changed");
}

}  // namespace bld::cli
