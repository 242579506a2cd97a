#include "isa/known_bits.hpp"
#include <array>

namespace bld::isa {
namespace {

// The bits of a Value that stands for the flags.
enum FlagBit : unsigned { kCarry, kZero, kSign, kOverflow };

void set_flag(Value& flags, FlagBit flag, bool on) { flags = flags.with_part(flag, 1, Value::of(on ? 1 : 0)); }

Computed with_flags(std::uint64_t ones, std::uint64_t zeros, Trust trust, unsigned width) {
  const Value result = Value{ones, ones | zeros, 0, trust}.part(0, width);
  Value flags = Value{.trust = trust}.with_part(kSign, 1, result.part(width - 1, 1));
  if (result.bits != 0 || result.is_known()) set_flag(flags, kZero, result.bits == 0);
  return {result, flags};
}

Computed logical(std::uint64_t ones, std::uint64_t zeros, Trust trust, unsigned width) {
  Computed computed = with_flags(ones, zeros, trust, width);
  for (const FlagBit flag : {kCarry, kOverflow}) set_flag(computed.flags, flag, false);
  return computed;
}

// Each bit is known whose operands are, and whose carry is the same for the least and the greatest sum.
Computed sum(const Value& a, const Value& b, std::uint64_t carry, unsigned width) {
  const std::uint64_t least = a.bits + b.bits + carry;
  const std::uint64_t most = a.most() + b.most() + carry;
  const std::uint64_t known = a.known & b.known & ~((least ^ a.bits ^ b.bits) ^ (most ^ a.most() ^ b.most()));
  Computed computed = with_flags(least & known, ~least & known, std::max(a.trust, b.trust), width);
  const std::uint64_t sign = std::uint64_t{1} << (width - 1);
  if ((known & sign) != 0) set_flag(computed.flags, kOverflow, ((a.bits ^ least) & (b.bits ^ least) & sign) != 0);
  return computed;
}

}  // namespace

Value Value::part(unsigned shift, unsigned width) const {
  // A program at a fixed address keeps its pointers in 32 bits.
  const bool whole = shift == 0 && width >= 32 && (bits & ~mask(width)) == 0;
  return {(bits >> shift) & mask(width), (known >> shift) | ~mask(width), whole ? origin : 0, trust};
}

Value Value::with_part(unsigned shift, unsigned width, const Value& part) const {
  const std::uint64_t place = mask(width) << shift;
  return {(bits & ~place) | ((part.bits << shift) & place), (known & ~place) | ((part.known << shift) & place), 0,
          std::max(trust, part.trust)};
}

Value Value::sign_extended(unsigned width) const {
  const Value sign = part(width - 1, 1);
  return Value{sign.bits != 0 ? ~std::uint64_t{0} : 0, sign.is_known() ? ~std::uint64_t{0} : 0}.with_part(0, width,
                                                                                                          *this);
}

Value Value::merged(const Value& other) const {
  const std::uint64_t same = known & other.known & ~(bits ^ other.bits);
  return {bits & same, same, origin == other.origin ? origin : 0, std::max(trust, other.trust),
          std::max(age, other.age)};
}

Computed bit_and(const Value& a, const Value& b, unsigned width) {
  return logical(a.bits & b.bits, a.zeros() | b.zeros(), std::max(a.trust, b.trust), width);
}

Computed bit_or(const Value& a, const Value& b, unsigned width) {
  return logical(a.bits | b.bits, a.zeros() & b.zeros(), std::max(a.trust, b.trust), width);
}

Computed bit_xor(const Value& a, const Value& b, unsigned width) {
  const std::uint64_t known = a.known & b.known;
  return logical((a.bits ^ b.bits) & known, ~(a.bits ^ b.bits) & known, std::max(a.trust, b.trust), width);
}

Computed add(const Value& a, const Value& b, unsigned width) {
  Computed computed = sum(a, b, 0, width);
  if (a.is_known() && b.is_known()) set_flag(computed.flags, kCarry, computed.result.bits < a.bits);
  return computed;
}

Computed subtract(const Value& a, const Value& b, unsigned width) {
  Computed computed = sum(a, {b.zeros(), b.known, 0, b.trust}, 1, width);
  if (a.most() < b.bits || a.bits >= b.most()) set_flag(computed.flags, kCarry, a.bits < b.bits);
  if (a.most() < b.bits || a.bits > b.most() || ((a.bits ^ b.bits) & a.known & b.known) != 0)
    set_flag(computed.flags, kZero, false);
  return computed;
}

Computed shift(const Value& a, int count, bool keeps_sign, unsigned width) {
  const auto places = static_cast<unsigned>(std::abs(count));
  const Value wide = keeps_sign ? a.sign_extended(width) : a;
  Value moved = count > 0 ? Value::of(0).with_part(places, 64 - places, a) : wide.part(places, 64 - places);
  if (keeps_sign) moved = moved.sign_extended(64 - places);
  Computed computed = with_flags(moved.bits, moved.zeros(), a.trust, width);
  if (places == 0 || places > width) return {computed.result, Value::unknown(a.trust)};
  computed.flags = computed.flags.with_part(kCarry, 1, a.part(count > 0 ? width - places : places - 1, 1));
  return computed;
}

Value carry_of(const Value& bit) { return Value().with_part(kCarry, 1, bit); }

Value condition(const Value& flags, unsigned code) {
  const auto flag = [&](FlagBit bit) { return flags.part(bit, 1); };
  const Value less = bit_xor(flag(kSign), flag(kOverflow), 1).result;
  const std::array<Value, 8> tests{flag(kOverflow),
                                   flag(kCarry),
                                   flag(kZero),
                                   bit_or(flag(kCarry), flag(kZero), 1).result,
                                   flag(kSign),
                                   Value::unknown(flags.trust).part(0, 1),
                                   less,
                                   bit_or(less, flag(kZero), 1).result};
  return bit_xor(tests.at(code / 2 % 8), Value::of(code % 2), 1).result;
}

}  // namespace bld::isa
