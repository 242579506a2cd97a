#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "report/table.hpp"

namespace bld::cli {
namespace {

// The weakest of its variants'.
std::string grade_of(const Manifest& manifest) {
  for (const char* grade : {grade::kAssumed, grade::kTested}) {
    if (std::ranges::any_of(manifest.variants, [&](const Artifact& artifact) { return artifact.audit.grade == grade; }))
      return grade;
  }
  return grade::kProved;
}

int list_installed(Cli& cli, const std::string& name) {
  const Strings parts = split(name, '@');
  const store::Store& store = cli.project().store();
  std::vector<Strings> rows{{"Package", "Version", "Hash", "Levels", "Arch", "Size", "Grade"}};
  Json packages = Json::array();
  for (const Manifest& manifest : store.list(parts[0])) {
    if (parts.size() > 1 && manifest.version != parts[1]) continue;
    const Strings levels = manifest.levels();
    std::uint64_t size = 0;
    for (const Artifact& artifact : manifest.variants) size += artifact.size();
    rows.push_back({manifest.name, manifest.version, manifest.hash.substr(0, 8), join(levels, ","), manifest.arch,
                    format_bytes(size), grade_of(manifest)});
    packages.push_back({{"name", manifest.name},
                        {"group", manifest.group},
                        {"version", manifest.version},
                        {"hash", manifest.hash},
                        {"arch", manifest.arch},
                        {"levels", levels},
                        {"size", size},
                        {"grade", grade_of(manifest)},
                        {"prefix", store.prefix(manifest)},
                        {"requested", store.is_requested(manifest)}});
  }
  if (cli.json()) {
    print_json({{"packages", std::move(packages)}});
  } else if (packages.empty()) {
    std::fprintf(stderr, "%s is installed in %s\n", name.empty() ? "Nothing" : ("No " + name).c_str(),
                 store.root().c_str());
  } else {
    print(report::format_table(rows));
  }
  return 0;
}

}  // namespace

void add_list(Cli& cli) {
  const auto name = std::make_shared<std::string>();
  cli.command("list", "List what is installed", "bld list", [&cli, name] { return list_installed(cli, *name); })
      .word("package", *name, "Only this package", Need::kOptional);
}

}  // namespace bld::cli
