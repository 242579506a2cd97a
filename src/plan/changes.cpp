#include <map>
#include "base/text.hpp"
#include "plan/identity.hpp"

namespace bld::plan {
namespace {

// Above this many pairs of lines, all between the first and the last difference is shown as replaced.
constexpr size_t kMostLinePairs = 4'000'000;

// A shortest edit, by the longest common subsequence.
std::vector<ChangedLine> changed_lines(Strings before, Strings after) {
  while (!before.empty() && !after.empty() && before.back() == after.back()) {
    before.pop_back();
    after.pop_back();
  }
  const auto start = static_cast<size_t>(std::mismatch(before.begin(), before.end(), after.begin(), after.end()).first -
                                         before.begin());
  const size_t rows = before.size() - start;
  const size_t columns = after.size() - start;
  const bool exact = rows * columns <= kMostLinePairs;
  std::vector<int> table(exact ? (rows + 1) * (columns + 1) : 0);
  const auto common = [&](size_t row, size_t column) -> int& { return table[row * (columns + 1) + column]; };
  for (size_t row = rows; exact && row-- > 0;) {
    for (size_t column = columns; column-- > 0;) {
      common(row, column) = before[start + row] == after[start + column]
                                ? common(row + 1, column + 1) + 1
                                : std::max(common(row + 1, column), common(row, column + 1));
    }
  }

  std::vector<ChangedLine> changed;
  for (size_t row = 0, column = 0; row < rows || column < columns;) {
    if (row < rows && column < columns && before[start + row] == after[start + column]) {
      ++row;
      ++column;
    } else if (row < rows && (column == columns || !exact || common(row + 1, column) >= common(row, column + 1))) {
      changed.push_back({false, static_cast<int>(start + row + 1), before[start + row]});
      ++row;
    } else {
      changed.push_back({true, static_cast<int>(start + column + 1), after[start + column]});
      ++column;
    }
  }
  return changed;
}

}  // namespace

std::string Change::dependency() const {
  const bool names_one = label.starts_with("dependency ") || label.starts_with("build dependency ");
  return names_one ? label.substr(label.rfind(' ') + 1) : "";
}

std::vector<Change> compare_inputs(const HashInputs& before, const HashInputs& after) {
  std::multimap<std::string_view, std::string_view> unmatched;
  for (const HashInput& input : before) unmatched.emplace(input.label, input.value);
  std::vector<Change> changes;
  for (const HashInput& input : after) {
    const auto old = unmatched.lower_bound(input.label);
    if (old == unmatched.end() || old->first != input.label) {
      changes.push_back({input.label, "added", changed_lines({}, lines(input.value))});
      continue;
    }
    if (old->second != input.value) {
      changes.push_back({input.label, "changed", changed_lines(lines(old->second), lines(input.value))});
    }
    unmatched.erase(old);
  }
  for (const auto& [label, value] : unmatched) {
    changes.push_back({std::string(label), "removed", changed_lines(lines(value), {})});
  }
  return changes;
}

}  // namespace bld::plan
