#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "report/console.hpp"
#include "report/summary.hpp"

namespace bld::cli {
namespace {

int build_packages(Cli& cli, build::Request request) {
  if (request.check_reproducible && !cli.project().settings().sandbox) {
    throw Error::usage("--check-reproducible needs the sandbox: without it, each build has other paths");
  }
  request.rebuild |= request.check_reproducible;
  report::Summary summary;
  {
    report::Console console(cli.invocation());
    EventStream events;
    events.listen([&](const Event& event) {
      console.show(event);
      summary.add(event);
    });
    cli.project().build(request, events);
  }
  if (cli.json()) {
    print_json(summary.json());
  } else {
    print(summary.text(cli.invocation()));
  }
  return summary.exit_status();
}

}  // namespace

void add_build(Cli& cli) {
  const auto request = std::make_shared<build::Request>();
  auto command = cli.command("build", "Build and install every variant, dependencies first", "bld build ucx",
                             [&cli, request] { return build_packages(cli, *request); });
  command.words("packages", request->targets, "PKG or PKG@VERSION");
  command.flag("-k,--keep-going", request->keep_going, "After a failure, build all that does not depend on it");
  command.flag("--rebuild", request->rebuild, "Build the named packages even if they are installed");
  command.flag("--check-reproducible", request->check_reproducible,
               "Build the named packages twice, and name the files that differ");
}

}  // namespace bld::cli
