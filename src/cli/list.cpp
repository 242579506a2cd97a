// `list`, and `info`, which ends with the same table.

#include "base/secrets.hpp"
#include "cli/command.hpp"
#include "plan/spec_reader.hpp"
#include "store/frozen.hpp"

namespace bld::cli {
namespace {

// The installed builds of PKG or PKG@VERSION, or of all packages, as JSON and as a table.
std::pair<Json, std::string> describe_installed(const store::Store& store, const std::string& target) {
  const Strings parts = split(target, '@');
  std::map<fs::path, Strings> presets;
  for (const store::Build& build : store::recorded_builds(store)) presets[build.directory] = build.presets;
  std::map<fs::path, Strings> releases = store::frozen_prefixes(store);
  std::vector<Strings> rows{
      {"Package", "Version", "Hash", "Levels", "Arch", "Size", "Grade", "Date", "Compiler", "Presets"}};
  Json packages = Json::array();
  for (const Manifest& manifest : store.list(parts[0])) {
    if (parts.size() > 1 && manifest.version != parts[1]) continue;
    const Strings levels = manifest.levels();
    const std::string time = format_time(store::installed_at(store.prefix(manifest)));
    std::uint64_t size = 0;
    for (const Artifact& artifact : manifest.variants) size += artifact.size();
    rows.push_back({manifest.name, manifest.version, manifest.hash.substr(0, 8), join(levels, ","), manifest.arch,
                    format_bytes(size), manifest.grade(), time.substr(0, kDateLength), manifest.compiler(),
                    join(presets[manifest.directory()], ",")});
    packages.push_back({{"name", manifest.name},
                        {"group", manifest.group},
                        {"version", manifest.version},
                        {"hash", manifest.hash},
                        {"arch", manifest.arch},
                        {"levels", levels},
                        {"size", size},
                        {"grade", manifest.grade()},
                        {"date", time},
                        {"compiler", manifest.compiler()},
                        {"presets", presets[manifest.directory()]},
                        {"releases", releases[manifest.directory()]},
                        {"prefix", store.prefix(manifest)},
                        {"requested", store.is_requested(manifest)}});
  }
  return {packages, packages.empty() ? "" : report::format_table(rows)};
}

int list_installed(Cli& cli, const std::string& name) {
  const store::Store& store = cli.project().store();
  const auto [packages, table] = describe_installed(store, name);
  if (packages.empty() && !cli.json()) {
    std::fprintf(stderr, "%s is installed in %s\n", name.empty() ? "Nothing" : ("No " + name).c_str(),
                 store.root().c_str());
  }
  cli.answer({{"packages", packages}}, table);
  return 0;
}

int list_available(Cli& cli, const std::string& word) {
  std::set<std::string> installed;
  for (const fs::path& directory : cli.project().store().directories()) installed.insert(store::package_of(directory));
  // One whose spec has a mistake is listed all the same.
  std::map<std::string, std::pair<std::string, std::string>> specs;
  for (const auto& name : cli.project().planner().spec_names()) specs[name];
  cli.project().planner().survey({}, [&](const plan::Draft& draft, const plan::SpecReader&) {
    specs[draft.package.name] = {draft.package.version, draft.header.about.summary};
  });
  std::vector<Strings> rows{{"Package", "Version", "Installed", "Summary"}};
  Json packages = Json::array();
  for (const auto& [name, spec] : specs) {
    const auto& [version, summary] = spec;
    if (!has_text(to_lower(name + "\n" + summary), to_lower(word))) continue;
    rows.push_back({name, version.empty() ? "?" : version, installed.contains(name) ? "yes" : "no",
                    version.empty() ? "see 'bld lint " + name + "'" : report::printable(summary)});
    packages.push_back(
        {{"name", name}, {"version", version}, {"summary", summary}, {"installed", installed.contains(name)}});
  }
  if (packages.empty() && !cli.json())
    std::fputs(word.empty() ? "There are no specs\n" : "No spec has that word in its name or summary\n", stderr);
  cli.answer({{"packages", std::move(packages)}}, rows.size() > 1 ? report::format_table(rows) : "");
  return 0;
}

// From its spec, or else from a build that came without one.
std::pair<Package, About> look_up(app::Project& project, const std::string& target) {
  const std::string name = split(target, '@').front();
  std::optional<std::pair<Package, About>> found;
  const auto faults = project.planner().survey({target}, [&](const plan::Draft& draft, const plan::SpecReader&) {
    found.emplace(draft.package, draft.header.about);
  });
  if (found) return *found;
  if (!faults.errors.empty() && contains(project.planner().spec_names(), name)) throw Error(faults.errors.front());
  std::vector<store::Store> stores{project.store()};
  append(stores, project.store().upstreams());
  for (const store::Store& store : stores) {
    for (const store::Build& build : store::builds_of(store, name)) {
      if (const auto manifest = store.find(build.directory))
        return {{.name = name, .version = manifest->version}, manifest->about};
    }
  }
  return {project.planner().plan({target}).at(name), {.summary = "a system package"}};
}

int show_info(Cli& cli) {
  const std::string target = cli.text("package");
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

int list_packages(Cli& cli) {
  return (cli.has("--available") ? list_available : list_installed)(cli, cli.text("package"));
}

const Registered kList("list", "List what is installed, or what has a spec", "bld list", list_packages,
                       {arg::word("package", "Only this package; with --available, a word to search for",
                                  Need::kOptional),
                        arg::flag("--available", "List the specs, with their summaries")});
const Registered kInfo("info", "Show a package's summary, options and builds", "bld info ucx", show_info,
                       {arg::word("package", "PKG or PKG@VERSION")});

}  // namespace
}  // namespace bld::cli
