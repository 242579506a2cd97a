// `fetch`, and `lock`, which is a fetch that writes down what it got.

#include "builder/sources.hpp"
#include "cli/command.hpp"
#include "fetch/download_cache.hpp"
#include "fetch/image.hpp"
#include "report/console.hpp"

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
  std::vector<std::pair<std::string, Source>> sources;  // each with its package
  for (const Package& package : plan.packages()) {
    for (const Source* source : builder::remote_sources(package)) {
      if (!lock || source->sha256.empty()) sources.emplace_back(package.name, *source);
    }
  }
  report::Console console(sources.size());
  fetch::Fetcher fetcher(project.settings(),
                         [&](const std::string& text) { console.show({.body = event::Note{.text = text}}); });
  std::vector<UsedSource> pins;
  if (image) done.add("", pins.emplace_back(*image), project.settings().image.folder);
  for (auto& [package, source] : sources) {
    // An alternate's digest says nothing about the source's own archive.
    if (lock) source.alternates.clear();
    try {
      const report::Console::Step step(console, {package, "", "fetch"});
      const fetch::Fetched fetched = fetcher.fetch(source);
      if (!fetched.file.empty()) done.add(package, pins.emplace_back(fetched.used), fetched.file);
    } catch (const Error& error) {
      std::fputs(error.render().c_str(), stderr);
      done.status = std::max(done.status, static_cast<int>(error.kind()));
    }
  }
  if (lock && !pins.empty()) fetch::write_lock_file(project.settings(), pins);
}

int fetch_sources(Cli& cli, bool lock) {
  const app::SiteStack stack = cli.stack(cli.list("packages"));
  Fetches done;
  for (const app::StackPart& part : stack.parts()) fetch_part(*part.project, part.targets, lock, done);
  std::string text = report::format_table(done.rows);
  if (lock) text += "Pinned in " + cli.project().settings().lock_file.string() + "\n";
  const char* const nothing = lock ? "Every source has a digest in its spec.\n" : "Nothing to download.\n";
  cli.answer({{"sources", done.sources}}, !done.sources.empty() ? text : done.status == 0 ? nothing : "");
  return done.status;
}

const Argument kFetchedPackages = arg::words("packages", "PKG or PKG@VERSION; by default the stack", Need::kOptional);
const Registered kFetch("fetch", "Download the sources of packages and their dependencies",
                        "bld fetch ucx && bld build ucx --offline", [](Cli& cli) { return fetch_sources(cli, false); },
                        {kFetchedPackages});
const Registered kLock("lock", "Pin the digests of sources that have none in bld.lock", "bld lock ucx",
                       [](Cli& cli) { return fetch_sources(cli, true); }, {kFetchedPackages});

}  // namespace
}  // namespace bld::cli
