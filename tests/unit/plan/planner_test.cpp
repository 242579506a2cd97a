#include "plan/planner.hpp"

#include "plan/identity.hpp"
#include "support/config.hpp"

namespace bld::plan {
namespace {

using testing::HasSubstr;

// Three specs: top requires low, and needs tool to be built.
class Planning : public testing::Test {
 protected:
  Planning() {
    spec("low", "## VECTORIZE");
    spec("tool", "");
    spec("top", "Requires: low\nBuildRequires: tool");
  }

  void spec(const std::string& name, const std::string& header) const {
    os::write_file(place.path("specs/" + name + ".spec"),
                   "### RPM external " + name + " 1.0\n" + header + "\n%build\n");
  }

  Plan planned(const Strings& targets = {"top"}, const std::string& yaml = "levels: [v2]") const {
    config::Config settings = place.load("specs: [" + folder + "]\n" + yaml);
    settings.sandbox = false;
    settings.libexec = BLD_BINARY_DIR "/libexec";
    return Planner(settings).plan(targets);
  }

  static Strings names(const std::vector<const Package*>& packages) {
    Strings all;
    for (const Package* package : packages) all.push_back(package->name);
    return all;
  }

  static Strings rehashed(const Plan& before, const Plan& after) {
    Strings all;
    for (const Package& package : after.packages()) {
      if (before.at(package.name).hash != package.hash) all.push_back(package.name);
    }
    return all;
  }

  config::Workplace place;
  std::string folder = "specs";
};

TEST_F(Planning, ABuildDependencyIsSeenByTheBuildAndNotByUsers) {
  spec("unrelated", "");
  const Plan plan = planned();
  EXPECT_EQ(plan.packages().back().name, "top");
  EXPECT_EQ(plan.find("unrelated"), nullptr);
  EXPECT_EQ(names(plan.run_closure(plan.at("top"))), (Strings{"gcc", "low"}));
  EXPECT_THAT(names(plan.build_closure(plan.at("top"))), testing::UnorderedElementsAre("gcc", "low", "tool"));
}

TEST_F(Planning, AnEditMovesTheHashesOfThePackageAndItsDependentsOnly) {
  const Plan before = planned();
  EXPECT_EQ(rehashed(before, planned()), Strings{});
  spec("low", "## VECTORIZE\n## NETWORK");
  const Plan after = planned();
  EXPECT_EQ(rehashed(before, after), (Strings{"low", "top"}));
  const std::vector<Change> changes = compare_inputs(before.at("top").inputs, after.at("top").inputs);
  ASSERT_EQ(changes.size(), 1U);
  EXPECT_EQ(changes[0].dependency(), "low");
}

TEST_F(Planning, APatchCountsByItsContentAndTheSpecFolderNotByItsName) {
  spec("tool", "Patch0: fix");
  os::write_file(place.path("specs/fix.patch"), "one");
  const Plan before = planned();
  fs::rename(place.path("specs"), place.path("moved"));
  folder = "moved";
  EXPECT_EQ(rehashed(before, planned()), Strings{});
  os::write_file(place.path("moved/fix.patch"), "two");
  EXPECT_EQ(rehashed(before, planned()), (Strings{"tool", "top"}));
}

TEST_F(Planning, AFurtherLevelAddsAVariantAndLeavesTheOthersAlone) {
  const Plan one = planned();
  const Plan two = planned({"top"}, "levels: [v2, v3]");
  EXPECT_EQ(rehashed(one, two), Strings{});
  EXPECT_EQ(two.at("top").variants.size(), 1U);
  const std::vector<Variant>& variants = two.at("low").variants;
  ASSERT_EQ(variants.size(), 2U);
  EXPECT_EQ(variants[0].key, one.at("low").variants[0].key);
  EXPECT_THAT(variants[1].flags, HasSubstr("-march=x86-64-v3"));
}

TEST_F(Planning, AnotherVersionGetsOnlyTheDigestsThatWereWrittenForIt) {
  const std::string old(64, 'a');
  const std::string fresh(64, 'b');
  spec("low", "Source: https://example.org/low-%{realversion}.tgz\n## SHA256 0 " + old +
                  "\n## ALTERNATE 0 apt:low=1.0 " + old + "\n%if \"%{realversion}\" == \"2.0\"\n## SHA256 0 " + fresh +
                  "\n%endif");
  EXPECT_EQ(planned({"low"}).at("low").sources.at(0).alternates.size(), 1U);
  const Source source = planned({"low@2.0"}).at("low").sources.at(0);
  EXPECT_EQ(source.url, "https://example.org/low-2.0.tgz");
  EXPECT_EQ(source.sha256, fresh);
  EXPECT_EQ(source.alternates.size(), 0U);
  EXPECT_EQ(planned({"low@3.0"}).at("low").sources.at(0).sha256, "");
}

TEST_F(Planning, ASystemPackageHidesItsSpecAndItsVersionEntersTheHash) {
  const Plan first = planned({"top"}, "system: {low: {version: 1}}");
  EXPECT_TRUE(first.at("low").system.has_value());
  EXPECT_EQ(rehashed(first, planned({"top"}, "system: {low: {version: 2}}")), (Strings{"low", "top"}));
}

TEST_F(Planning, ACycleAndAMisspeltNameAreShownWhereTheyStand) {
  spec("low", "Requires: top");
  EXPECT_THAT(error_of([&] { planned(); }), testing::AllOf(HasSubstr("low.spec:2"), HasSubstr("top -> low -> top")));
  spec("low", "Requires: toool");
  EXPECT_THAT(error_of([&] { planned(); }), testing::AllOf(HasSubstr("low.spec:2"), HasSubstr("did you mean 'tool'")));
}

TEST(Changes, NameTheLinesThatDiffer) {
  const std::vector<Change> changes =
      compare_inputs({{"same", "x"}, {"text", "a\nb\nc"}}, {{"same", "x"}, {"text", "a\nc\nd"}});
  ASSERT_EQ(changes.size(), 1U);
  Strings lines;
  for (const ChangedLine& line : changes[0].lines)
    lines.push_back((line.added ? "+" : "-") + std::to_string(line.number) + line.text);
  EXPECT_EQ(lines, (Strings{"-2b", "+3d"}));
}

}  // namespace
}  // namespace bld::plan
