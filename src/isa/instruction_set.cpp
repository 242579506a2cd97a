#include "isa/instruction_set.hpp"

namespace bld::isa {

std::string InstructionSet::last_starting_with(const Strings& options, std::string_view start) {
  const auto last = std::find_if(options.rbegin(), options.rend(), [&](auto& next) { return next.starts_with(start); });
  return last != options.rend() ? *last : "";
}

std::string extension_names(const Level& level, Features features) {
  constexpr size_t kMostNames = 6;
  Strings names = instructions_of(level).names_of(features);
  if (names.size() <= kMostNames) return join(names, ", ");
  const size_t more = names.size() - kMostNames + 1;
  names.resize(kMostNames - 1);
  return join(names, ", ") + " and " + std::to_string(more) + " more";
}

const Level* level_needed(const Level& level, Features features) {
  for (const bool generic : {true, false}) {
    for (const Level& other : kLevels) {
      if (other.machine != level.machine || (other.hwcaps || other.features == 0) != generic) continue;
      if ((features & ~instructions_of(level).allowed_at(other)) == 0) return &other;
    }
  }
  return nullptr;
}

size_t level_rank(const Level& level, Features features) {
  const Level* needed = level_needed(level, features);
  return needed != nullptr ? static_cast<size_t>(needed - kLevels.data()) : kLevels.size();
}

size_t count_fused_instructions(const fs::path& file, const Level& level) {
  const std::optional<Code> code = load_code(file, level.machine);
  size_t count = 0;
  for (size_t i = 0; code && i < code->regions.size(); ++i) {
    if (code->regions[i].kind == Code::Region::Kind::kCode)
      count += instructions_of(level).count_fused(code->regions[i]);
  }
  return count;
}

}  // namespace bld::isa
