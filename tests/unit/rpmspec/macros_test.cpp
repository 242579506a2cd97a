#include "rpmspec/expression.hpp"
#include "rpmspec/reading.hpp"
#include "rpmspec/version_order.hpp"

namespace bld::rpmspec {
namespace {

TEST(Macros, DefineExpandsAtEachUseAndGlobalOnce) {
  Reading reading;
  reading.expand("%define x 1\n%define late %x\n%global early %x\n%define x 2\n");
  EXPECT_EQ(reading.expand("%late %early"), "2 1");
  reading.expand("%undefine x\n");
  EXPECT_EQ(reading.expand("%late"), "1");
}

TEST(Macros, AnUnknownOneStaysAsTextUnlessItIsOnlyTested) {
  EXPECT_EQ(Reading().expand("%{no} %no [%{?no}] [%{?no:yes}] [%{!?no:else}] 100%%"), "%{no} %no [] [] [else] 100%");
}

TEST(Macros, ACallHasOptionsArgumentsAndLocalsOfItsOwn) {
  Reading reading;
  reading.expand("%define f(qo:) %{-q:quiet }%{-o*} %# %2 %1\n%define g() %{expand:%%define local 1}%local\n");
  EXPECT_EQ(reading.expand("%{f -q -o out a b}"), "quiet out 2 b a");
  EXPECT_EQ(reading.expand("%{g}[%{?local}]"), "1[]");
  EXPECT_THROW(reading.expand("%{f -z}"), Error);
}

TEST(Macros, ACommandRunsOnlyInTheBranchThatIsTaken) {
  Reading reading;
  EXPECT_EQ(reading.expand("%{?no:%(first)}%{!?no:%(second %realversion)}"), "printed");
  EXPECT_EQ(reading.world.commands, Strings{"second <realversion>"});
}

TEST(Macros, EndlessOrHugeExpansionsAreErrors) {
  EXPECT_THAT(error_of([] { Reading().expand("%define loop %loop\n%loop"); }), HasSubstr("loop"));
  std::string doubling = "%define m00 x\n";
  for (int i = 1; i < 40; ++i)
    doubling += "%define m0" + std::to_string(i) + replace_all(" %m0N%m0N\n", "N", std::to_string(i - 1));
  EXPECT_EQ(trim(Reading().expand(doubling + "%m03")), "xxxxxxxx");
  EXPECT_THROW(Reading().expand(doubling + "%m039"), Error);
}

TEST(Expressions, FollowPrecedenceAndCompareByType) {
  EXPECT_EQ(evaluate_expression("1 + 2 * 3 - -4 / 2").text, "9");
  EXPECT_EQ(evaluate_expression(R"(0 ? "a" : 1 ? "b" : "c")").text, "b");
  EXPECT_TRUE(evaluate_expression(R"(v"1.10" > v"1.9")").truth);
  EXPECT_FALSE(evaluate_expression(R"("1.10" > "1.9")").truth);
  for (const char* bad : {"1 / 0", "(1", "1 +", R"(1 == "1")", "word"})
    EXPECT_THROW(evaluate_expression(bad), Error) << bad;
}

TEST(Versions, AreOrderedAsByRpm) {
  const Strings rising = words("1.0~rc1 1.0 1.0^git1 1.0a 1.0.1 1.9 1.10 2 1:0.1");
  for (size_t i = 0; i < rising.size(); ++i) {
    EXPECT_EQ(compare_versions(rising[i], rising[i]), 0);
    for (size_t j = i + 1; j < rising.size(); ++j) {
      EXPECT_LT(compare_versions(rising[i], rising[j]), 0) << rising[i] << " " << rising[j];
      EXPECT_GT(compare_versions(rising[j], rising[i]), 0) << rising[i] << " " << rising[j];
    }
  }
}

}  // namespace
}  // namespace bld::rpmspec
