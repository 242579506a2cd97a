#include <gtest/gtest.h>

#include "forge/forge.hpp"

namespace bld::forge {
namespace {

TEST(Writes, KeepWithinBothOfGitHubsLimits) {
  std::vector<double> times;
  for (double now = 0; times.size() < 1200;) {
    std::vector<double> ages;
    ages.reserve(times.size());
    for (const double time : times) ages.push_back(now - time);
    times.push_back(now += seconds_before_write(ages));
  }
  EXPECT_EQ(times[19], 0);
  for (size_t i = 80; i < times.size(); ++i) ASSERT_GE(times[i] - times[i - 80], 60) << i;
  for (size_t i = 500; i < times.size(); ++i) ASSERT_GE(times[i] - times[i - 500], 3600) << i;
  EXPECT_LT(times.back(), 3 * 3600);
}

}  // namespace
}  // namespace bld::forge
