#include "cli/command.hpp"
#include "report/html.hpp"

namespace bld::cli {
namespace {

fs::path latest_run(const store::Store& store) {
  std::pair<fs::file_time_type, fs::path> latest{fs::file_time_type::min(), {}};
  for (const auto& name : fs::is_directory(store.run_folder()) ? os::list_tree(store.run_folder()) : Strings{}) {
    const fs::path file = store.run_folder() / name;
    if (file.extension() == ".jsonl") latest = std::max(latest, {fs::last_write_time(file), file});
  }
  if (!latest.second.empty()) return latest.second;
  throw Error::failure(fmt::format("{} holds no saved run", store.root().string()))
      .hint("'bld build' saves one whenever it has work to do");
}

std::vector<Event> load_events(const fs::path& file) {
  if (!fs::exists(file) || fs::is_directory(file)) throw Error::usage("there is no such file").at({file});
  std::string problem = "it does not start with a run";
  try {
    std::vector<Event> events = read_events(os::read_file(file), file);
    if (!events.empty() && events.front().as<event::RunStarted>() != nullptr) return events;
  } catch (const std::exception& error) {
    problem = error.what();
  }
  throw Error::usage("cannot read the events: " + problem).at({file}).hint("runs are saved in <root>/.bld/runs");
}

int write_report(Cli& cli) {
  const fs::path file = cli.text("events").empty() ? latest_run(cli.project().store()) : fs::path(cli.text("events"));
  const fs::path out = os::absolute_path(cli.text("--out", "report.html"));
  os::write_output_file(out, report::build_html(load_events(file)));
  cli.answer({{"report", out}, {"events", file}}, out.string() + "\n");
  return 0;
}

const Registered kReport("report", "Write a build's HTML report from its saved events", "bld report --out ucx.html",
                         write_report,
                         {arg::word("events", "A file of <root>/.bld/runs; by default the latest", Need::kOptional),
                          arg::option("--out", "FILE", "The page; by default report.html")});

}  // namespace
}  // namespace bld::cli
