#include "isa/known_bits.hpp"

#include <gtest/gtest.h>

#include <random>

namespace bld::isa {
namespace {

// An operation may know less than the truth, and never something else.
TEST(KnownBits, AgreeWithRealArithmetic) {
  constexpr unsigned kBelow = 2;
  constexpr unsigned kEqual = 4;
  constexpr unsigned kLess = 12;
  std::mt19937_64 random(5);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int decided = 0;
  for (int round = 0; round < 20000; ++round) {
    const unsigned width = 8U << (random() % 4);
    const std::uint64_t mask = Value::mask(width);
    const std::uint64_t x = random() & mask;
    const std::uint64_t y = random() % 4 == 0 ? x : random() & mask;
    const auto partly = [&](std::uint64_t bits) {
      const std::uint64_t known = random() % 3 == 0 ? ~std::uint64_t{0} : random() | ~mask;
      return Value{bits & known, known};
    };
    const Value a = partly(x);
    const Value b = partly(y);
    const auto expect = [&](const Value& value, std::uint64_t truth) {
      ASSERT_EQ(value.bits & mask, truth & value.known & mask) << "round " << round;
    };
    expect(bit_and(a, b, width).result, x & y);
    expect(bit_or(a, b, width).result, x | y);
    expect(bit_xor(a, b, width).result, x ^ y);
    expect(add(a, b, width).result, x + y);
    expect(subtract(a, b, width).result, x - y);
    expect(shift(a, -3, false, width).result, x >> 3U);
    expect(a.merged(b), x);

    const Value flags = subtract(a, b, width).flags;
    const std::uint64_t sign = std::uint64_t{1} << (width - 1);
    expect(condition(flags, kBelow), x < y ? 1 : 0);
    expect(condition(flags, kEqual), x == y ? 1 : 0);
    expect(condition(flags, kLess), (x ^ sign) < (y ^ sign) ? 1 : 0);
    decided += condition(flags, kEqual).is_known() ? 1 : 0;
  }
  EXPECT_GT(decided, 2000);
}

}  // namespace
}  // namespace bld::isa
