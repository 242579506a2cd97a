#include "change/comparisons.hpp"

#include <fmt/format.h>

#include "results/compare.hpp"

namespace bld::change {
namespace {

Strings not_in(Strings these, const Strings& others) {
  std::erase_if(these, [&](const std::string& item) { return contains(others, item); });
  return these;
}

void compare_recipes(const Recipe& before, const Recipe& after, const std::function<void(const std::string&)>& say) {
  if (!before.check.empty() && after.check.empty()) say("its %check is dropped");
  if (!before.results.empty() && after.results.empty()) say("its ## RESULTS is dropped");
  const Tolerance& old = before.tolerance;
  if (old.given && !after.tolerance.given) {
    say("its ## TOLERANCE is dropped");
  } else if (old.given && (after.tolerance.relative > old.relative || after.tolerance.absolute > old.absolute)) {
    say(fmt::format("its ## TOLERANCE is widened from {} to {}", results::describe(old),
                    results::describe(after.tolerance)));
  }
  if (const Strings added = not_in(after.dispatches, before.dispatches); !added.empty())
    say("## DISPATCHES is added for " + join(added, " "));
  if (after.mixes_levels && !before.mixes_levels) say("## MIXES_LEVELS is added");
  if (const Strings gone = not_in(before.expect, after.expect); !gone.empty())
    say("## EXPECT is dropped for " + join(gone, " "));
}

}  // namespace

Strings weakened_checks(Side& base, Side& change, const std::string& package) {
  const Package* before = base.plan().find(package);
  const Package& after = change.plan().at(package);
  if (before == nullptr || before->system) return {};
  Strings found;
  const auto say = [&](const std::string& text) { add_unique(found, package + ": " + text); };
  for (const Variant& variant : before->variants) {
    if (after.variant_for(variant.level).level != variant.level) {
      say(fmt::format("the level {} is dropped", variant.level));
      continue;
    }
    try {
      compare_recipes(base.project().expand(base.plan(), *before, variant),
                      change.project().expand(change.plan(), after, after.variant_for(variant.level)), say);
    } catch (const Error&) {
      // That side's build fails with the same error.
    }
  }
  for (const gpu::Kind* kind : gpu::kinds()) {
    const Strings gone = kind->own(not_in(before->gpu_archs, after.gpu_archs));
    if (!gone.empty()) say("the " + kind->title + " architecture " + join(gone, ", ") + " is dropped");
  }
  const Manifest* old = base.installed(package);
  const Manifest* now = change.installed(package);
  if (old != nullptr && now != nullptr && !now->results.empty() && !not_in(old->results, now->results).empty())
    say("its ## RESULTS command is another");
  return found;
}

}  // namespace bld::change
