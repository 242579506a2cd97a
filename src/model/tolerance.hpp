#pragma once

namespace bld {

// How far a number of a package's result may differ. It is within if either bound holds.
struct Tolerance {
  bool given = false;
  double relative = 0;
  double absolute = 0;
};

}  // namespace bld
