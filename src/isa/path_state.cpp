#include "isa/path_state.hpp"

namespace bld::isa {

void PathState::arrive_at(Address address) {
  for (Address* end : {&choice_until, &decision_until}) {
    if (*end == address) *end = 0;
  }
}

bool PathState::has_cell(Address at, unsigned size) const {
  return std::ranges::any_of(cells, [&](const Cell& cell) { return cell.overlaps(at, size); });
}

Value PathState::read(Address at, unsigned size) const {
  Value value = Value().part(0, size * 8);
  for (const Cell& cell : cells) {
    if (cell.at == at && cell.size == size) return cell.value;
    if (!cell.overlaps(at, size)) continue;
    const Address start = std::max(at, cell.at);
    const auto width = static_cast<unsigned>(std::min(at + size, cell.at + cell.size) - start) * 8;
    value = value.with_part(static_cast<unsigned>(start - at) * 8, width,
                            cell.value.part(static_cast<unsigned>(start - cell.at) * 8, width));
  }
  return value;
}

void PathState::write(const Cell& cell, const Lose& lose) {
  constexpr size_t kMostCells = 128;
  for (Cell& old : cells) {
    if (old.at > cell.at || old.at + old.size < cell.at + cell.size || old.size == cell.size) continue;
    old.value = old.value.with_part(static_cast<unsigned>(cell.at - old.at) * 8, cell.size * 8, cell.value);
    old.written = true;
    return;
  }
  std::erase_if(cells, [&](const Cell& old) {
    const bool hidden = cell.at <= old.at && old.at + old.size <= cell.at + cell.size;
    if (!hidden && old.overlaps(cell.at, cell.size)) lose(old);
    return old.overlaps(cell.at, cell.size);
  });
  cells.size() < kMostCells ? cells.push_back(cell) : lose(cell);
}

bool PathState::merge(const PathState& other, const Lose& lose) {
  bool changed = false;
  const auto blur = [&](Value& own, const Value& theirs, const Cell& place) {
    if (own == theirs) return;
    const Value both = own.merged(theirs);
    for (const Value& old : {own, theirs}) {
      if (old.origin != both.origin || (old.is_known() && !both.is_known())) lose({place.at, place.size, old});
    }
    changed |= both != own;
    own = both;
  };
  for (size_t i = 0; i < registers.size(); ++i) blur(registers[i], other.registers[i], {});
  blur(flags, other.flags, {});

  const auto twin_in = [](const PathState& state, const Cell& cell) {
    return std::ranges::find_if(state.cells,
                                [&](const Cell& next) { return next.at == cell.at && next.size == cell.size; });
  };
  for (const Cell& cell : other.cells) {
    if (twin_in(*this, cell) == cells.end()) lose(cell);
  }
  std::vector<Cell> kept;
  for (Cell cell : cells) {
    const auto twin = twin_in(other, cell);
    // A variable that was written on either way keeps each of its values, among those that it may have.
    if (twin == other.cells.end() ||
        (!on_stack(cell.at) && (cell.value != twin->value || cell.written != twin->written))) {
      lose(cell);
      if (twin != other.cells.end()) lose(*twin);
      changed = true;
      continue;
    }
    blur(cell.value, twin->value, cell);
    kept.push_back(cell);
  }
  cells = std::move(kept);

  const auto before = std::tuple(leaked, choice_until, decision_until);
  leaked = std::min(leaked, other.leaked);
  if (other.choice_until == 0) choice_until = 0;
  if (other.decision_until == 0) decision_until = 0;
  return changed || before != std::tuple(leaked, choice_until, decision_until);
}

}  // namespace bld::isa
