#pragma once

#include <functional>

#include "isa/known_bits.hpp"

namespace bld::isa {

// How surely control gets somewhere, once the function around it has been entered on a given CPU.
enum class Reach : std::uint8_t {
  kNever,
  kPerhaps,  // past a test whose outcome we do not know, which may be one of the CPU
  kAlways,
};

// The registers and the memory on one way through the code.
struct PathState {
  static constexpr Address kStackStart = Address{1} << 60U;
  // The end of a stretch that lasts until the function returns.
  static constexpr Address kReturn = 1;

  struct Cell {
    Address at = 0;
    unsigned size = 0;
    Value value;
    bool written = false;  // and not only read from a variable

    bool overlaps(Address start, Address bytes) const { return at < start + bytes && start < at + size; }
  };

  static bool on_stack(Address address) { return address - kStackStart / 2 < kStackStart; }

  std::array<Value, 16> registers{};
  Value flags;
  std::vector<Cell> cells;       // none overlap
  Address leaked = ~Address{0};  // code that we do not see may write to the stack from here up

  // Each is where the ways that parted at a test meet again, or 0 outside such a stretch.
  Address choice_until = 0;    // any test with an unknown outcome
  Address decision_until = 0;  // a test of the CPU with a known one
  // States with different keys assume different contents of a variable, and are kept apart.
  Address key = 0;

  Reach reach() const { return choice_until != 0 ? Reach::kPerhaps : Reach::kAlways; }
  void arrive_at(Address address);
  bool has_cell(Address at, unsigned size) const;
  // Unknown where there is no cell.
  Value read(Address at, unsigned size) const;
  // `lose` gets each cell that is dropped or blurred.
  using Lose = std::function<void(const Cell&)>;
  void write(const Cell& cell, const Lose& lose);
  // Makes this state cover the other too. True if that changed it.
  bool merge(const PathState& other, const Lose& lose);
};

}  // namespace bld::isa
