#include "engine/idle_edits.hpp"

namespace bld::engine {

Strings idle_edits(std::string_view record, std::string_view script, const std::vector<EditLine>& candidates) {
  std::map<size_t, std::string> places;  // by line of the script
  auto next = candidates.begin();
  size_t number = 0;
  for (const auto& line : split(script, '\n')) {
    ++number;
    if (next != candidates.end() && next->text == line) places[number] = (next++)->place;
  }

  // A loop may run an edit on many files, and mean only some.
  std::map<size_t, bool> changed;
  for (const auto& entry : lines(record)) {
    // Of a command on several lines, bash may name a later one.
    const auto after = places.upper_bound(std::strtoull(entry.c_str(), nullptr, 10));
    if (after != places.begin()) changed[std::prev(after)->first] |= entry.ends_with(" changed");
  }
  Strings idle;
  for (const auto& [line, any] : changed) {
    if (!any) add_unique(idle, places.at(line));
  }
  return idle;
}

}  // namespace bld::engine
