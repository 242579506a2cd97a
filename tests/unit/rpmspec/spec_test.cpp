#include <random>

#include "rpmspec/reading.hpp"

namespace bld::rpmspec {
namespace {

TEST(Spec, SectionsMayStandInAnyOrder) {
  const Recipe recipe =
      Reading().recipe("%define tool make\n%prep\n%check\n%tool test\n%install\n%tool install\n%build\n%tool\n");
  EXPECT_EQ(trim(recipe.build), "make");
  EXPECT_EQ(trim(recipe.install), "make install");
  EXPECT_EQ(trim(recipe.check), "make test");
}

TEST(Spec, OurDirectivesObeyIfAndThoseOfCmsbuildDoNot) {
  const Recipe recipe = Reading().recipe(
      "%if 0\n## NETWORK\n## NO_AUTO_DEPENDENCY\n%else\n## EXPECT lib/%{realversion}\n%endif\n%prep\n");
  EXPECT_FALSE(recipe.network);
  EXPECT_FALSE(recipe.auto_dependencies);
  EXPECT_EQ(recipe.expect, Strings{"lib/<realversion>"});
}

TEST(Spec, AnImportReplacesASectionAndAnIncludeIsReadOnce) {
  Reading reading;
  reading.files = {{"counted", "%global seen %{?seen}x\n"}, {"shared", "%build\ntheirs %seen\n"}};
  const Recipe recipe =
      reading.recipe("## INCLUDE counted\n## INCLUDE counted\n%prep\n%build\nours\n%install\nours\n## IMPORT shared\n");
  EXPECT_EQ(trim(recipe.build), "theirs x");
  EXPECT_THAT(recipe.install, testing::StartsWith("ours"));
}

TEST(Spec, SetupNamesTheSourceAndTheFolder) {
  const Recipe recipe = Reading().recipe("Source0: a.tgz\nSource3: b.tgz\n%prep\n%setup -T -b 3 -n top\n");
  ASSERT_EQ(recipe.unpackings.size(), 1U);
  EXPECT_EQ(recipe.unpackings[0].source, 3);
  EXPECT_EQ(recipe.source_folder, "top");
}

TEST(Spec, AnErrorNamesTheLineThatItsAuthorWrote) {
  for (const auto& [body, place] :
       std::vector<std::pair<std::string, std::string>>{{"Source0: a\nSource0: b\n", "p.spec:3"},
                                                        {"\n%if 1\n%build\n", "p.spec:3"},
                                                        {"%endif\n", "p.spec:2"},
                                                        {"## SHA256 0 short\n", "p.spec:2"},
                                                        {"## INCLUDE absent\n", "p.spec:2"},
                                                        {"## INCLUDE broken\n", "broken.file:2"}}) {
    Reading reading;
    reading.files = {{"broken", "\n%{error:no}\n"}};
    EXPECT_THAT(error_of([&, text = body] { reading.recipe(text); }), HasSubstr(place)) << body;
  }
}

// Writes nested conditionals, and notes which lines a reader must keep.
void write_branches(std::mt19937& random, int depth, bool active, std::string& text, Strings& kept) {
  for (auto count = random() % 3 + 1; count > 0; --count) {
    if (depth == 0 || random() % 2 == 0) {
      const std::string word = "w" + std::to_string(random());
      text += word + "\n";
      if (active) kept.push_back(word);
      continue;
    }
    bool taken = false;
    for (const std::string keyword : {"%if", "%elif", "%else"}) {
      if (keyword != "%if" && random() % 2 == 0) continue;
      const bool holds = keyword == "%else" || random() % 2 == 0;
      text += keyword + (keyword == "%else" ? "" : holds ? " 0%{?realversion:1} > 0" : " 0%{?absent}") + "\n";
      write_branches(random, depth - 1, active && holds && !taken, text, kept);
      taken = taken || holds;
    }
    text += "%endif\n";
  }
}

TEST(SpecProperty, ExactlyTheTakenBranchesRemainWithEitherLineEnd) {
  for (unsigned seed = 1; seed <= 300; ++seed) {
    std::mt19937 random(seed);
    std::string text = "%prep\n%build\nstart\n";
    Strings kept{"start"};
    write_branches(random, 4, true, text, kept);
    ASSERT_EQ(words(Reading().recipe(text).build), kept) << "seed " << seed << "\n" << text;
    ASSERT_EQ(words(Reading().recipe(replace_all(text, "\n", "\r\n")).build), kept) << "seed " << seed;
  }
}

std::string jumble(std::mt19937& random) {
  static const Strings pieces = split(
      "\n|\n|\n| |%|%%|%{|}|%(|)|%[|]|\\|?|!|:|\"|a|1|-|\xff|%if |%if 1\n|%else\n|%endif\n|%define |%global |%undefine "
      "|%{expand:|%a|%build\n|%prep\n|%setup |%patch|Source: |Requires: |## SED |## INCLUDE |<<a",
      '|');
  std::string text;
  for (auto count = random() % 14; count > 0; --count) text += pieces[random() % pieces.size()];
  return text;
}

TEST(SpecProperty, AnyTextIsReadOrRefusedWithItsPlace) {
  int refused = 0;
  constexpr unsigned kTexts = 4000;
  for (unsigned seed = 1; seed <= kTexts; ++seed) {
    std::mt19937 random(seed);
    const std::string text = (seed % 2 == 0 ? "%prep\n" : "Source9: a\nSource0: b\n") + jumble(random);
    try {
      Reading().recipe(text);
    } catch (const Error& error) {
      ++refused;
      ASSERT_EQ(error.place().file, "p.spec") << "seed " << seed << "\n" << text;
      ASSERT_LE(error.place().line, std::ranges::count(text, '\n') + 2) << "seed " << seed << "\n" << text;
    }
  }
  // Both outcomes must be common, or the texts test little.
  EXPECT_GT(refused, kTexts / 10);
  EXPECT_LT(refused, kTexts - kTexts / 10);
}

TEST(SpecProperty, DoubledPercentSignsKeepAnyTextAsItIs) {
  for (unsigned seed = 1; seed <= 1000; ++seed) {
    std::mt19937 random(seed);
    const std::string text = jumble(random);
    Reading reading;
    ASSERT_EQ(reading.expand(replace_all(text, "%", "%%")), text) << "seed " << seed;
    ASSERT_EQ(reading.world.commands, Strings{}) << "seed " << seed;
  }
}

}  // namespace
}  // namespace bld::rpmspec
