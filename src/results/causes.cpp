#include "results/causes.hpp"

#include <map>

namespace bld::results {
namespace {

class Bisection {
 public:
  explicit Bisection(const std::function<bool(const Suspects&)>& differs) : differs_(differs) {}

  // The result differs with `raised` and all from `first` to `end`, and not with `raised` alone.
  void search(size_t first, size_t end, const Suspects& raised) {
    if (end - first == 1) return void(causes.insert(first));
    const size_t middle = first + (end - first) / 2;
    const Suspects with_left = with(raised, first, middle);
    const Suspects with_right = with(raised, middle, end);
    const bool left = differs(with_left);
    const bool right = differs(with_right);
    if (left || !right) search(first, middle, left ? raised : with_right);
    if (right || !left) search(middle, end, right ? raised : with_left);
  }

  Suspects causes;

 private:
  static Suspects with(Suspects raised, size_t first, size_t end) {
    while (first < end) raised.insert(first++);
    return raised;
  }

  bool differs(const Suspects& raised) {
    const auto known = known_.find(raised);
    return known != known_.end() ? known->second : known_.emplace(raised, differs_(raised)).first->second;
  }

  const std::function<bool(const Suspects&)>& differs_;
  std::map<Suspects, bool> known_;
};

}  // namespace

Suspects find_causes(size_t count, const std::function<bool(const Suspects&)>& differs) {
  Bisection bisection(differs);
  if (count > 0) bisection.search(0, count, {});
  return bisection.causes;
}

}  // namespace bld::results
