#include "results/compare.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace bld::results {
namespace {

TEST(Compare, TakesEverySpellingOfANumberForThatNumber) {
  const std::vector<std::pair<const char*, const char*>> same{
      {"1.0", "1"},          {"1.5D+02", "150"},      {"1.5q2", "1.5E+002"},  {"0.25-100", "2.5e-101"},
      {"-0.0", "0"},         {"nan", "-nan"},         {"NaN", "nan(0x1)"},    {"Infinity", "+inf"},
      {"0x1.8p1", "3"},      {"x=.5,", "x = 0.50 ,"}, {"2.50GeV", "2.5 GeV"}, {"1.0E+00-2.0E+00", "1 -2"},
      {"a 1\r\n", "a 1\n\n"}};
  for (const auto& [a, b] : same) {
    const Comparison found = compare(a, b, {});
    EXPECT_EQ(found.differences, 0) << a << " and " << b;
    EXPECT_GT(found.values, 0) << a;
  }
}

TEST(Compare, NoToleranceCoversWordsOrWhatIsNotFinite) {
  const std::vector<std::pair<const char*, const char*>> other{
      {"nan", "1"},       {"inf", "-inf"},  {"inf", "1e308"}, {"ok", "failed"}, {"1 2", "1"}, {"1\n2", "1"},
      {"1.2.3", "1.2.4"}, {"3e5f", "3e5e"}, {"0x10", "0x11"}, {"info", "inf"},  {"h1", "h2"}, {"1e99999", "2e99999"}};
  for (const auto& [a, b] : other) {
    const Comparison found = compare(a, b, {true, 10, 1e300});
    EXPECT_EQ(found.beyond, 1) << a << " and " << b;
    EXPECT_EQ(found.worst, 1) << a;
  }
}

TEST(Compare, EitherBoundSuffices) {
  const Comparison found = compare("1.0 1e-30\n5 100", "1.0000001 3e-30\n5 101", {true, 1e-6, 1e-20});
  EXPECT_EQ(found.values, 4);
  EXPECT_EQ(found.differences, 3);
  EXPECT_EQ(found.beyond, 1);
  EXPECT_EQ(found.text(), "3 of 4 values differ, by up to 0.67; first in line 1: 1.0 and 1.0000001");
}

TEST(Compare, SeesTheLastDigitOfALongInteger) {
  EXPECT_EQ(compare("18446744073709551615", "18446744073709551614", {}).differences, 1);
  EXPECT_EQ(compare("123456789012345678901234567", "123456789012345678901234568", {}).beyond, 1);
}

TEST(Compare, FindsExactlyThePlantedLastBits) {
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    std::string a;
    std::string b;
    std::uint64_t planted = 0;
    for (int i = 0; i < 50; ++i) {
      const double value = std::ldexp(static_cast<double>(random()) - 2e9, static_cast<int>(random() % 1200) - 600);
      const bool moves = random() % 8 == 0;
      planted += moves ? 1 : 0;
      const char* gap = random() % 4 == 0 ? "\n" : ", ";
      a += fmt::format("{:.17e}{}", value, gap);
      b += replace_all(fmt::format("{:26.17E}{}", moves ? std::nextafter(value, 0) : value, gap), "E", "D");
    }
    const Comparison found = compare(a, b, {true, 1e-15});
    ASSERT_EQ(found.values, 50);
    ASSERT_EQ(found.differences, planted);
    ASSERT_EQ(found.beyond, 0);
  }
}

TEST(Compare, AnyBytesEqualThemselves) {
  std::mt19937 random(2);
  const std::string letters("019.+-eEdDxXpPnNaiIf( \n\0\xff", 25);
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (int i = 0; i < 24; ++i) text += letters[random() % letters.size()];
    ASSERT_EQ(compare(text, text, {}).differences, 0);
    ASSERT_GT(compare(text, text + " z", {}).differences, 0);
  }
}

TEST(Causes, AreFoundInFewRuns) {
  for (const Suspects& guilty : {Suspects{0}, Suspects{617}, Suspects{3, 999}}) {
    size_t runs = 0;
    const auto differs = [&](const Suspects& raised) {
      ++runs;
      return std::ranges::any_of(guilty, [&](size_t suspect) { return raised.contains(suspect); });
    };
    EXPECT_EQ(find_causes(1000, differs), guilty);
    EXPECT_LE(runs, 20 * guilty.size());
  }
}

TEST(Causes, MayActOnlyTogether) {
  const auto differs = [](const Suspects& raised) { return raised.contains(2) && raised.contains(13); };
  EXPECT_EQ(find_causes(20, differs), (Suspects{2, 13}));
}

}  // namespace
}  // namespace bld::results
