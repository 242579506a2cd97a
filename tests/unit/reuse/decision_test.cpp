#include "reuse/resolver.hpp"
#include "support/stack.hpp"

namespace bld::reuse {
namespace {

using builder::Arrival;
using testing::ElementsAre;
using testing::HasSubstr;

class Deciding : public Stack {
 protected:
  Decisions decisions(bool rebuild = false) {
    Witness witness(settings, plan, platform);
    return Resolver(plan, store, witness, nullptr, {rebuild}).forecast();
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

TEST_F(Deciding, ADependencyMustHaveTheFilesThatTheBuildSaw) {
  const Package low = add("low");
  const Package package = add("pkg", {kV2}, {"low"});
  const auto install_low = [&](const std::string& content) {
    Arrival arrival = built(low, kV2);
    arrival.artifact.lineage.content = content;
    return assemble(low, {arrival}).value().variants[0].files_state();
  };
  Arrival arrival = built(package, kV2);
  arrival.artifact.reads["files low " + kV2] = install_low("one");
  assemble(package, {arrival});
  EXPECT_THAT(reasons(), ElementsAre("it is installed"));
  install_low("two");
  EXPECT_THAT(reasons(), ElementsAre("the files of low have changed"));
  install_low("one");
  EXPECT_THAT(reasons(), ElementsAre("it is installed"));
}

TEST_F(Deciding, AnEarlierReleasesBuildStandsAsLongAsItsDependenciesDo) {
  const Package low = add("low");
  const Package package = add("pkg", {kV2}, {"low"});
  const auto install = [&](const Package& which, Observed observed, bool is_edited = false) {
    Arrival arrival = built(which, kV2);
    arrival.artifact.observed = observed;
    arrival.artifact.has_replaced_hashes = is_edited;
    assemble(which, {arrival});
  };
  install(low, Observed::kCompilers);
  install(package, Observed::kCompilers);
  EXPECT_THAT(reasons(), ElementsAre("it is installed"));
  install(package, Observed::kCompilers, true);
  EXPECT_THAT(reasons(), ElementsAre(HasSubstr("may have corrupted")));
  install(package, Observed::kCompilers);
  install(low, Observed::kAll);
  EXPECT_THAT(reasons(), ElementsAre(HasSubstr("no record of what its dependency low was made from")));
}

TEST_F(Deciding, ARestampedVariantKeepsTheNamesOfItsRealBuildAlone) {
  Package package{.name = "pkg", .group = "g", .variants = {{.level = kV2}}};
  const auto restamp = [&](const Artifact& artifact, char digit) {
    package.hash = std::string(32, digit);
    package.full_version = "1-" + package.hash;
    Plan next;
    next.arch = "a";
    next.add(package);
    return restamped(artifact, next, package, {});
  };
  const auto name = [](char digit) { return "a/g/pkg/1-" + std::string(32, digit); };
  const Artifact real{.level = kV2, .lineage = {.hashes = {{"pkg", std::string(32, '0')}}}};
  const Artifact twice = restamp(restamp(real, '1'), '2');
  EXPECT_EQ(twice.earlier_names, (EarlierNames{{name('0'), name('2')}}));
  EXPECT_EQ(Manifest{.variants = {restamp(twice, '0')}}.earlier_names(), EarlierNames());
  EXPECT_EQ(restamp(restamp(twice, '0'), '3').earlier_names, (EarlierNames{{name('0'), name('3')}}));
}

TEST_F(Deciding, ABuildToolIsNeededOnlyForABuild) {
  add("tool");
  const Package package = add("pkg", {kV2}, {}, {"tool"});
  EXPECT_TRUE(decisions().at("tool").needed);
  assemble(package, {built(package, kV2)});
  EXPECT_FALSE(decisions().at("tool").needed);
}

}  // namespace
}  // namespace bld::reuse
