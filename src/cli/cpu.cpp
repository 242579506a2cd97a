#include "isa/cpu.hpp"

#include "cli/command.hpp"
#include "isa/level_table.hpp"
#include "report/table.hpp"

namespace bld::cli {

void add_cpu(Cli& cli) {
  cli.command("cpu", "Show this machine's CPU and the levels that it runs", "bld cpu", [&cli] {
    const isa::Cpu cpu = isa::this_cpu();
    std::string best = cpu.levels.front();
    for (const auto& level : cpu.levels)
      best = find_level(level)->hwcaps || !kThisMachine.has_level_folders ? level : best;
    cli.answer(
        {{"vendor", cpu.vendor},
         {"name", cpu.name},
         {"family", cpu.family},
         {"model", cpu.model},
         {"levels", cpu.levels},
         {"best", best}},
        report::format_table({{"vendor", cpu.vendor},
                              {"model", fmt::format("{} (family {}, model {})", cpu.name, cpu.family, cpu.model)},
                              {"levels", join(cpu.levels, ", ")},
                              {"best", best}}));
    return 0;
  });
}

}  // namespace bld::cli
