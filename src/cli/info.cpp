#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/secrets.hpp"
#include "cli/listing.hpp"
#include "plan/spec_reader.hpp"
#include "report/table.hpp"

namespace bld::cli {
namespace {

// From its spec, or else from a build that came without one.
std::pair<Package, About> look_up(app::Project& project, const std::string& target) {
  const std::string name = split(target, '@').front();
  std::optional<std::pair<Package, About>> found;
  const auto faults = project.planner().survey({target}, [&](const plan::Draft& draft, const plan::SpecReader&) {
    found.emplace(draft.package, draft.header.about);
  });
  if (found) return *found;
  std::vector<store::Store> stores{project.store()};
  append(stores, project.store().upstreams());
  for (const store::Store& store : stores) {
    for (const store::Build& build : store::builds_of(store, store::recorded_builds(store), name)) {
      if (const auto manifest = store.find(build.directory))
        return {{.name = name, .version = manifest->version}, manifest->about};
    }
  }
  if (!faults.errors.empty()) throw Error(faults.errors.front());
  return {project.planner().plan({target}).at(name), {.summary = "a system package"}};
}

int show_info(Cli& cli, const std::string& target) {
  const auto [package, about] = look_up(cli.project(), target);
  const auto [builds, table] = describe_installed(cli.project().store(), target);
  const std::string spec = package.spec.empty() ? "" : package.spec[0].path;
  std::vector<Strings> rows{{"Home:", about.url},
                            {"License:", about.license},
                            {"Spec:", spec},
                            {"Requires:", join(package.run_requires, ", ")},
                            {"To build:", join(package.build_requires, ", ")}};
  std::erase_if(rows, [](const Strings& row) { return row[1].empty(); });
  std::string text =
      fmt::format("{} {}{}\n{}", package.name, package.version, about.summary.empty() ? "" : ": " + about.summary,
                  rows.empty() ? "" : report::format_table(rows));
  rows = {{"Option", "Default", "Value", "Meaning"}};
  Json options = Json::array();
  for (const Option& option : about.options) {
    rows.push_back({option.name, option.usual, without_secrets(option.value), option.text});
    options.push_back(
        {{"name", option.name}, {"default", option.usual}, {"value", option.value}, {"text", option.text}});
  }
  if (!options.empty()) text += "\n" + report::format_table(rows);
  cli.answer({{"name", package.name},
              {"version", package.version},
              {"summary", about.summary},
              {"url", about.url},
              {"license", about.license},
              {"spec", spec},
              {"requires", package.run_requires},
              {"build_requires", package.build_requires},
              {"options", std::move(options)},
              {"builds", builds}},
             report::printable(text + "\n" + (builds.empty() ? "It is not installed.\n" : table)));
  return 0;
}

}  // namespace

void add_info(Cli& cli) {
  const auto target = std::make_shared<std::string>();
  cli.command("info", "Show a package's summary, options and builds", "bld info ucx",
              [&cli, target] { return show_info(cli, *target); })
      .word("package", *target, "PKG or PKG@VERSION");
}

}  // namespace bld::cli
