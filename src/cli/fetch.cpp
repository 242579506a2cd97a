// `fetch`, and `lock`, which is a fetch that writes down what it got.

#include "builder/sources.hpp"
#include "cli/command.hpp"
#include "fetch/image.hpp"
#include "fetch/lock_file.hpp"
#include "report/table.hpp"

namespace bld::cli {
namespace {

struct Fetches {
  std::vector<Strings> rows{{"Package", "SHA-256", "From"}};
  Json sources = Json::array();
  int status = 0;

  void add(const std::string& package, const UsedSource& used, const fs::path& file) {
    const Strings row{package.empty() ? "(image)" : package, used.sha256, used.url};
    if (contains(rows, row)) return;
    rows.push_back(row);
    sources.push_back({{"package", package}, {"url", used.url}, {"sha256", used.sha256}, {"file", file}});
  }
};

// Goes on past a source that cannot be had, so that one run names them all.
void fetch_part(app::Project& project, const Strings& targets, bool lock, Fetches& done) {
  // First, so that the plan is made in that very image.
  const std::optional<UsedSource> image = lock ? fetch::pin_for_image(project.settings()) : std::nullopt;
  if (image) fetch::write_lock_file(project.settings(), {*image});
  const Plan plan = project.planner().plan(targets);
  fetch::Fetcher fetcher(project.settings(), [](const std::string& text) { fmt::print(stderr, "{}\n", text); });
  std::vector<UsedSource> pins;
  if (image) done.add("", pins.emplace_back(*image), project.settings().image.folder);
  for (const Package& package : plan.packages()) {
    for (const Source* source : builder::remote_sources(package)) {
      if (lock && !source->sha256.empty()) continue;
      try {
        Source wanted = *source;
        // An alternate's digest says nothing about the source's own archive.
        if (lock) wanted.alternates.clear();
        const fetch::Fetched fetched = fetcher.fetch(wanted);
        if (!fetched.file.empty()) done.add(package.name, pins.emplace_back(fetched.used), fetched.file);
      } catch (const Error& error) {
        std::fputs(error.render().c_str(), stderr);
        done.status = std::max(done.status, static_cast<int>(error.kind()));
      }
    }
  }
  if (lock && !pins.empty()) fetch::write_lock_file(project.settings(), pins);
}

int fetch_sources(Cli& cli, const Strings& targets, bool lock) {
  const app::SiteStack stack = cli.stack(targets);
  Fetches done;
  for (const app::StackPart& part : stack.parts()) fetch_part(*part.project, part.targets, lock, done);
  auto& [rows, sources, status] = done;
  if (cli.json()) {
    print_json({{"sources", std::move(sources)}});
  } else if (!sources.empty()) {
    print(report::format_table(rows) + (lock ? "Pinned in " + cli.project().settings().lock_file.string() + "\n" : ""));
  } else if (status == 0) {
    print(lock ? "Every source has a digest in its spec.\n" : "Nothing to download.\n");
  }
  return status;
}

}  // namespace

void add_fetch(Cli& cli) {
  const auto targets = std::make_shared<Strings>();
  cli.command("fetch", "Download the sources of packages and their dependencies",
              "bld fetch ucx && bld build ucx --offline",
              [&cli, targets] { return fetch_sources(cli, *targets, false); })
      .words("packages", *targets, "PKG or PKG@VERSION; by default the stack", Need::kOptional);
}

void add_lock(Cli& cli) {
  const auto targets = std::make_shared<Strings>();
  cli.command("lock", "Pin the digests of sources that have none in bld.lock", "bld lock ucx",
              [&cli, targets] { return fetch_sources(cli, *targets, true); })
      .words("packages", *targets, "PKG or PKG@VERSION; by default the stack", Need::kOptional);
}

}  // namespace bld::cli
