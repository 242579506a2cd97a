#include "cli/upkeep.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "builder/workspace.hpp"
#include "report/table.hpp"

namespace bld::cli {

int clear_out(Cli& cli, bool dry_run, const std::function<std::vector<store::Litter>(const store::Upkeep&)>& choose) {
  const store::Store& store = cli.project().store();
  store::Upkeep upkeep(store, [](const std::string& holder) {
    fmt::print(stderr, "waiting for {}, which is removing packages\n", holder);
  });
  const std::vector<store::Litter> litter = choose(upkeep);
  if (!dry_run)
    upkeep.remove(litter, builder::discard_work_folder,
                  [](const std::string& text) { fmt::print(stderr, "warning: {}\n", text); });

  std::vector<Strings> rows{{"What", "Package", "Size", "Path"}};
  Json items = Json::array();
  std::uint64_t total = 0;
  for (const auto& [kind, name, path, bytes] : litter) {
    rows.push_back({kind, name, format_bytes(bytes), path});
    items.push_back({{"kind", kind}, {"name", name}, {"path", store.root() / path}, {"bytes", bytes}});
    total += bytes;
  }
  if (cli.json()) {
    print_json({{"dry_run", dry_run}, {"removed", std::move(items)}, {"bytes", total}});
  } else if (litter.empty()) {
    print("There is nothing to remove.\n");
  } else {
    print(fmt::format("{}\n{} {} from {}\n", report::format_table(rows), dry_run ? "Would remove" : "Removed",
                      format_bytes(total), store.root().string()));
  }
  return 0;
}

}  // namespace bld::cli
