#include "app/advice.hpp"
#include "cli/command.hpp"
#include "exec/slurm_queue.hpp"
#include "report/console.hpp"
#include "report/html.hpp"
#include "report/summary.hpp"

namespace bld::cli {
namespace {

// Only the packages that were named and built just now get warnings: those are the specs that the user works on.
Json give_advice(app::Project& project, const Strings& targets, const std::vector<Event>& events) {
  Json advice = Json::array();
  const auto give = [&](const char* kind, const std::string& package, const Strings& texts) {
    for (const auto& text : texts) {
      const Json entry{{"kind", kind}, {"package", package}, {"text", text}};
      if (contains(advice, entry)) continue;
      advice.push_back(entry);
      fmt::print(stderr, "{}: {}: {}\n", kind, package, report::printable(text));
    }
  };
  Strings named;
  Strings built;
  for (const Event& event : events) {
    if (const auto* started = event.as<event::RunStarted>()) {
      named = started->targets;
    } else if (const auto* phase = event.as<event::PhaseStarted>()) {
      if (phase->phase == "audit" && contains(named, phase->package)) add_unique(built, phase->package);
    } else if (const auto* failed = event.as<event::Failed>()) {
      give("hint", failed->package, app::failure_hints(project, targets, *failed));
    } else if (const auto* installed = event.as<event::Installed>(); installed && contains(built, installed->package)) {
      const store::Store& store = project.store();
      const auto manifest = store.find(fs::path(installed->prefix).lexically_relative(store.root()));
      if (manifest) give("warning", installed->package, app::layout_warnings(*manifest));
    }
  }
  return advice;
}

std::vector<Event> build_part(const Cli& cli, const app::StackPart& part, std::vector<store::Build>* later) {
  app::Project& project = *part.project;
  engine::Request request{.targets = part.targets,
                          .keep_going = cli.has("--keep-going"),
                          .rebuild = cli.has("--rebuild") || cli.has("--check-reproducible"),
                          .check_reproducible = cli.has("--check-reproducible"),
                          .no_cutoff = cli.has("--no-cutoff"),
                          .force_relocation = cli.has("--force-relocation")};
  if (const Strings command = slurm_command(cli); !command.empty()) {
    if (request.check_reproducible) throw Error::usage("--check-reproducible does not work with --executor slurm");
    request.executor = exec::slurm::queue(project.settings().slurm, command, request.keep_going);
  }
  if (request.check_reproducible && !project.settings().sandbox) {
    throw Error::usage("--check-reproducible needs the sandbox: without it, each build has other paths");
  }
  std::vector<Event> all;
  report::Console console(project.command());
  EventStream events;
  events.listen([&](const Event& event) {
    all.push_back(event);
    const auto* failed = event.as<event::Failed>();
    console.show(failed != nullptr ? Event{.body = app::readable_failure(project, *failed)} : event);
  });
  project.build(request, events, later);
  return all;
}

int build_packages(Cli& cli) {
  const fs::path report_file = cli.text("--report");
  const app::SiteStack stack = cli.stack(cli.list("packages"));
  Json all{{"packages", Json::array()}, {"failures", Json::array()}, {"advice", Json::array()}};
  int status = 0;
  stack.build(cli.has("--keep-going"), [&](const app::StackPart& part, std::vector<store::Build>* later) {
    const auto number = &part - stack.parts().data() + 1;
    if (stack.parts().size() > 1)
      fmt::print(stderr, "{}Part {} of {}: {}\n", number > 1 ? "\n" : "", number, stack.parts().size(), part.title());
    const std::vector<Event> events = build_part(cli, part, later);
    const report::Summary summary(events);
    Json result = summary.json();
    result["advice"] = give_advice(*part.project, part.targets, events);
    for (Json& package : result["packages"]) package["presets"] = part.project->settings().presets;
    for (const auto& list : all.items())
      list.value().insert(list.value().end(), result[list.key()].begin(), result[list.key()].end());
    if (!cli.json()) print(summary.text(part.project->command()));
    const std::string page =
        fmt::format("{}-{}{}", report_file.stem().string(), number, report_file.extension().string());
    if (!report_file.empty())
      os::write_output_file(number == 1 ? report_file : report_file.parent_path() / page, report::build_html(events));
    status = std::max(status, summary.exit_status());
    return summary.exit_status() == 0;
  });
  all["ok"] = status == 0;
  cli.answer(std::move(all), "");
  return status;
}

const Registered kBuild(
    {"build",
     "Build and install every variant, dependencies first",
     "bld build ucx",
     build_packages,
     {arg::words("packages", "PKG or PKG@VERSION; by default the stack", Need::kOptional),
      arg::option("--report", "FILE", "Write an HTML report, also if the build fails"),
      arg::flag("-k,--keep-going", "After a failure, build all that does not depend on it"),
      arg::flag("--rebuild", "Build the named packages even if they are installed"),
      arg::flag("--no-cutoff", "Build what could be restamped from an earlier build"),
      arg::flag("--check-reproducible", "Build the named packages twice, and name the files that differ"),
      arg::option("--executor", "slurm", "Build each variant in a Slurm job"),
      arg::flag("--force-relocation", "Take a cache's entry even if its built-in paths cannot all be changed")}});

}  // namespace
}  // namespace bld::cli
