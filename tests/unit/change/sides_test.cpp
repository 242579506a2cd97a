#include "change/comparisons.hpp"
#include "support/config.hpp"

namespace bld::change {
namespace {

using testing::HasSubstr;

// A base and a change, each with its own folder of specs. Nothing is built.
class Sides : public testing::Test {
 protected:
  void spec(const std::string& sides, const std::string& name, const std::string& body) const {
    for (const auto& side : words(sides))
      os::write_file(place.path(side + "/" + name + ".spec"), "### RPM external " + name + " 1\n" + body + "\n");
  }

  std::unique_ptr<Side> planned(const std::string& side) const {
    config::Config settings = place.load("levels: [v2, v3]\nroot: root\nspecs: [" + side + "]");
    settings.sandbox = false;
    auto result = std::make_unique<Side>(std::move(settings), engine::Request{});
    result->plan_all(result->project().planner().spec_names());
    return result;
  }

  Strings touched() const {
    Strings all;
    for (const Touched& package : find_touched(*planned("base"), *planned("change")))
      all.push_back(package.kind + " " + package.name +
                    (package.kind == "affected" ? " by " + join(package.causes, ",") : ""));
    return all;
  }

  config::Workplace place;
};

TEST_F(Sides, APackageIsChangedAffectedAddedRemovedOrLeftOut) {
  spec("base change", "same", "");
  spec("base change", "low", "");
  spec("base change", "top", "Requires: low same");
  EXPECT_EQ(touched(), Strings{});
  spec("change", "low", "%build\nmake");
  spec("change", "new", "");
  spec("base", "old", "");
  EXPECT_THAT(touched(),
              testing::UnorderedElementsAre("changed low", "affected top by low", "added new", "removed old"));
}

TEST_F(Sides, ABrokenSpecIsNotCalledRemovedAndHidesNoOther) {
  spec("base", "broken", "");
  spec("change", "broken", "%if 1");
  spec("change", "new", "");
  EXPECT_EQ(touched(), Strings{"added new"});
  EXPECT_THAT(planned("change")->errors().at("broken"), HasSubstr("broken.spec:2"));
}

TEST_F(Sides, DroppedChecksAreNamedAndAddedOnesAreNot) {
  spec("base", "p", "## VECTORIZE\n## EXPECT bin/p\n%prep\n%check\ntrue");
  spec("change", "p", "## DISPATCHES lib/*\n%prep");
  const auto strict = planned("base");
  const auto lax = planned("change");
  EXPECT_THAT(weakened_checks(*strict, *lax, "p"),
              testing::UnorderedElementsAre("p: its %check is dropped", "p: ## DISPATCHES is added for lib/*",
                                            "p: ## EXPECT is dropped for bin/p", "p: the level x86-64-v3 is dropped"));
  EXPECT_EQ(weakened_checks(*lax, *strict, "p"), Strings{});
}

}  // namespace
}  // namespace bld::change
