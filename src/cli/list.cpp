#include <nlohmann/json.hpp>

#include "cli/listing.hpp"
#include "plan/spec_reader.hpp"
#include "report/table.hpp"
#include "store/frozen.hpp"

namespace bld::cli {
namespace {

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

}  // namespace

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

void add_list(Cli& cli) {
  const auto name = std::make_shared<std::string>();
  const auto available = std::make_shared<bool>(false);
  cli.command("list", "List what is installed, or what has a spec", "bld list",
              [&cli, name, available] { return (*available ? list_available : list_installed)(cli, *name); })
      .word("package", *name, "Only this package; with --available, a word to search for", Need::kOptional)
      .flag("--available", *available, "List the specs, with their summaries");
}

}  // namespace bld::cli
