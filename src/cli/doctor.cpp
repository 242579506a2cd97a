#include "app/doctor.hpp"

#include "cli/command.hpp"
#include "sandbox/sandbox.hpp"

namespace bld::cli {
namespace {

int show_checkups(Cli& cli) {
  if (cli.has("--sandbox-only")) {
    sandbox::require_available();
    return 0;
  }
  std::vector<Strings> rows;
  Json checks = Json::array();
  bool healthy = true;
  for (const app::Checkup& checkup : app::examine(cli.project())) {
    healthy = healthy && checkup.status != "problem";
    checks.push_back({{"name", checkup.name}, {"status", checkup.status}, {"detail", checkup.detail}});
    const Strings detail = split(checkup.detail, '\n');
    rows.push_back({checkup.status, checkup.name, detail[0]});
    for (size_t i = 1; i < detail.size(); ++i) rows.push_back({"", "", detail[i]});
  }
  cli.answer({{"ok", healthy}, {"checks", std::move(checks)}}, report::format_table(rows));
  return healthy ? 0 : 1;
}

const Registered kDoctor("doctor", "Check that this machine can build", "bld doctor", show_checkups,
                         {arg::flag("--sandbox-only", "Only check the sandbox, and print nothing if it works")});

}  // namespace
}  // namespace bld::cli
