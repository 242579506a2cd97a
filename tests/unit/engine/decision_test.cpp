#include "engine/decision.hpp"
#include "support/stack.hpp"

namespace bld::engine {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Deciding : public Stack {
 protected:
  Decisions decisions(bool rebuild = false) {
    Witness witness(settings, plan, platform);
    return decide_all(plan, store, witness, rebuild);
  }

  Strings reasons(bool rebuild = false) {
    Strings all;
    const Decision decision = decisions(rebuild).at("pkg");
    for (const VariantDecision& variant : decision.variants) all.push_back(variant.reason);
    return all;
  }
};

TEST_F(Deciding, EachLevelHasItsOwnReason) {
  const Package package = add("pkg", {kV2, kV3});
  EXPECT_THAT(reasons(), ElementsAre("it is not installed", "it is not installed"));
  assemble(package, {built(package, kV2)});
  EXPECT_THAT(reasons(), ElementsAre("it is installed", "this level is new"));
  Arrival stale = built(package, kV3);
  stale.artifact.key = "other";
  assemble(package, {stale});
  EXPECT_THAT(reasons(true), ElementsAre("--rebuild", HasSubstr("dependency's variant")));
}

TEST_F(Deciding, AFileThatTheBuildReadMustBeUnchanged) {
  const Package package = add("pkg");
  const std::string header = folder / "header.h";
  Arrival arrival = built(package, kV2);
  arrival.artifact.reads[header] = state::kAbsent;
  assemble(package, {arrival});
  EXPECT_THAT(reasons(), ElementsAre("it is installed"));
  os::write_file(header, "");
  EXPECT_THAT(reasons(), ElementsAre(HasSubstr("header.h is new")));
}

TEST_F(Deciding, ABuildToolIsNeededOnlyForABuild) {
  add("tool");
  const Package package = add("pkg", {kV2}, {}, {"tool"});
  EXPECT_TRUE(decisions().at("tool").needed);
  assemble(package, {built(package, kV2)});
  EXPECT_FALSE(decisions().at("tool").needed);
}

}  // namespace
}  // namespace bld::engine
