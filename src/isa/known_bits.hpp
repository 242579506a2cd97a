#pragma once

#include <algorithm>

#include "isa/code.hpp"

namespace bld::isa {

// What a value has to do with the CPU. Of two operands, the later kind wins.
enum class Trust : std::uint8_t {
  kPlain,
  kDefault,  // may stand where a test of the CPU would have put something else
  kImplied,  // a constant that a test of the CPU has led to
  kExact,    // computed from what the CPU reports
  kLoose,    // from the CPU or about it, by a way that may not be the real one
};

// Whether a pointer that lies in a register at a call is meant as an argument.
enum class Age : std::uint8_t {
  kSpent,  // no: it was offered to a conditional move, or a function was read through it
  kStale,  // perhaps: it was loaded before a test of the CPU, and may be the one that lost
  kRead,   // perhaps: a variable was read through it
  kFresh,
};

// A register, a place in memory or the flags, as far as they are known.
struct Value {
  std::uint64_t bits = 0;  // 0 where unknown
  std::uint64_t known = 0;
  Address origin = 0;  // the function or data that it points to or into
  Trust trust = Trust::kPlain;
  Age age = Age::kFresh;

  static Value of(std::uint64_t bits, Trust trust = Trust::kPlain) { return {bits, ~std::uint64_t{0}, 0, trust}; }
  static Value unknown(Trust trust) { return {0, 0, 0, trust >= Trust::kExact ? Trust::kLoose : Trust::kPlain}; }
  static std::uint64_t mask(unsigned width) {
    return width >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << width) - 1;
  }

  // Whether a branch on it is a test of the CPU, and whether its outcome, if known, is the real one.
  bool tests_cpu() const { return trust != Trust::kPlain && trust != Trust::kImplied; }
  bool is_certain() const { return trust == Trust::kImplied || trust == Trust::kExact; }
  bool is_known() const { return known == ~std::uint64_t{0}; }
  std::uint64_t zeros() const { return known & ~bits; }
  std::uint64_t most() const { return bits | ~known; }
  // `width` bits from `shift` on, with zeros above.
  Value part(unsigned shift, unsigned width) const;
  Value with_part(unsigned shift, unsigned width, const Value& part) const;
  Value sign_extended(unsigned width) const;
  // What both have in common.
  Value merged(const Value& other) const;
  bool operator==(const Value&) const = default;
};

// The operands have `width` bits, with zeros above.
struct Computed {
  Value result;
  Value flags;
};
Computed bit_and(const Value& a, const Value& b, unsigned width);
Computed bit_or(const Value& a, const Value& b, unsigned width);
Computed bit_xor(const Value& a, const Value& b, unsigned width);
Computed add(const Value& a, const Value& b, unsigned width);
Computed subtract(const Value& a, const Value& b, unsigned width);
// A negative count shifts right.
Computed shift(const Value& a, int count, bool keeps_sign, unsigned width);

// Flags of which only the carry is known, or not even that.
Value carry_of(const Value& bit);
// `code` is the low half of the opcode of a jcc, setcc or cmovcc. The result is 0, 1 or an unknown bit.
Value condition(const Value& flags, unsigned code);

}  // namespace bld::isa
