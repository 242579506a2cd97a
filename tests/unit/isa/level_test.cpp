#include "isa/level.hpp"
#include "support/testing.hpp"

namespace bld {
namespace {

using testing::HasSubstr;

TEST(Level, SpellingsAreSortedFromTheBaseline) {
  EXPECT_EQ(parse_levels({"V4", "x86_64_v2", "haswell", "x86-64-v2"}), (Strings{"x86-64-v2", "haswell", "x86-64-v4"}));
  EXPECT_THAT(error_of([] { parse_level("native"); }), HasSubstr("the levels are x86-64, "));
}

}  // namespace
}  // namespace bld
