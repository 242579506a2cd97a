#include "results/causes.hpp"

#include <map>

namespace bld::results {

Suspects find_causes(size_t count, const std::function<bool(const Suspects&)>& differs) {
  std::map<Suspects, bool> known;
  const auto differs_once = [&](const Suspects& raised) {
    if (!known.contains(raised)) known[raised] = differs(raised);
    return known[raised];
  };
  Suspects causes;
  // The result differs with `raised` and all from `first` to `end`, and not with `raised` alone.
  const std::function<void(size_t, size_t, const Suspects&)> search = [&](size_t first, size_t end,
                                                                          const Suspects& raised) {
    if (end - first == 1) return void(causes.insert(first));
    const size_t middle = first + (end - first) / 2;
    Suspects with_left = raised;
    Suspects with_right = raised;
    for (size_t next = first; next < end; ++next) (next < middle ? with_left : with_right).insert(next);
    const bool left = differs_once(with_left);
    const bool right = differs_once(with_right);
    if (left || !right) search(first, middle, left ? raised : with_right);
    if (right || !left) search(middle, end, right ? raised : with_left);
  };
  if (count > 0) search(0, count, {});
  return causes;
}

}  // namespace bld::results
