#include "engine/idle_edits.hpp"
#include <fmt/format.h>
#include <set>
#include <utility>
#include "rpmspec/syntax.hpp"

namespace bld::engine {

Strings idle_edits(std::string_view record, std::string_view script, const std::vector<EditLine>& candidates) {
  std::map<size_t, std::string> places;  // by line of the script
  auto next = candidates.begin();
  size_t number = 0;
  for (const auto& line : split(script, '\n')) {
    ++number;
    if (next != candidates.end() && next->text == line) places[number] = (next++)->place;
  }

  Strings rewriting;
  std::set<std::string> changing;  // a loop may run an edit on many files, and mean only some
  std::map<std::string, std::string> identities;
  std::map<std::string, std::string> checksums;
  std::set<std::string> contents;  // a backup is a new file with an old content
  std::string place;
  bool after = false;
  for (const auto& entry : lines(record)) {
    const auto [kind, rest] = rpmspec::first_word(entry);
    const auto [value, path] = rpmspec::first_word(rest);
    if (kind == "after") {
      after = true;
    } else if (kind == "before" || kind == "unseen") {
      // Of a command on several lines, bash may name a later one.
      const auto later = places.upper_bound(std::strtoull(std::string(value).c_str(), nullptr, 10));
      place = later == places.begin() ? "" : std::prev(later)->second;
      if (kind == "unseen") changing.insert(place);
      after = false;
    } else if (kind == "file") {
      const std::string earlier = std::exchange(identities[std::string(path)], value);
      if (after && !earlier.empty() && earlier != value) add_unique(rewriting, place);
    } else {
      const std::string sum = fmt::format("{} {}", kind, value);
      const std::string earlier = std::exchange(checksums[std::string(path)], sum);
      const bool is_new = contents.insert(sum).second;
      if (after && (earlier.empty() ? is_new : earlier != sum)) changing.insert(place);
    }
  }
  std::erase_if(rewriting, [&](const std::string& at) { return at.empty() || changing.contains(at); });
  return rewriting;
}

}  // namespace bld::engine
