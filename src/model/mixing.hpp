#pragma once

#include <string>

#include "model/json.hpp"

namespace bld {

// Whether a variant's libraries may meet code of another level.
struct Mixing {
  std::string rule;  // one of those below; empty if the variant is from before bld asked
  std::string why;

  static constexpr const char* kFree = "free";
  // Its libraries have names of their own, and serve only code that was built against this variant.
  static constexpr const char* kBound = "bound";
  // It would need a dependency at a level that this lacks. It has no files, and the baseline stands for it.
  static constexpr const char* kWithheld = "withheld";
};

void to_json(Json& json, const Mixing& mixing);
void from_json(const Json& json, Mixing& mixing);

}  // namespace bld
