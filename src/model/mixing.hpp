#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/json.hpp"

namespace bld {

// What of a variant's sources means something else than at the baseline. A header is named by its path if it is the
// host's, as PACKAGE:PATH if it is a dependency's, and by its place in the tree if the package installs it.
struct LevelEvidence {
  std::string offered;              // the first such place in its installed headers
  std::vector<std::string> shared;  // such headers of others that its compilers have read
  std::string inside;               // the first such place in its other sources
  std::string record;               // the first of those that lies in a struct, union or class
  std::vector<std::string> linked;  // the dependencies whose archives its compilers have read

  // These only tell something beside the baseline's.
  std::string configuration;  // a digest of its options, its sources' names and what it generated; empty if unknown
  std::map<std::string, std::string> settings;  // each macro that it sets and such a header names: its value
  std::map<std::string, std::string> named_in;  // and that header

  bool operator==(const LevelEvidence&) const = default;
  bool follows_level() const { return !offered.empty() || !shared.empty() || !inside.empty(); }
};

// Whether a variant's libraries may meet code of another level.
struct Mixing {
  std::string rule;  // one of those below; empty if the variant is from before bld asked
  std::string why;
  bool on_request = false;     // it is bound and may load plugins of the baseline, so no launcher chooses it
  bool needs_machine = false;  // it is withheld because its build needs a CPU of its level
  LevelEvidence evidence;

  static constexpr const char* kFree = "free";
  // Its libraries have names of their own, and serve only code that was built against this variant.
  static constexpr const char* kBound = "bound";
  // It would need a dependency at a level that this lacks. It has no files, and the baseline stands for it.
  static constexpr const char* kWithheld = "withheld";
};

void to_json(Json& json, const Mixing& mixing);
void from_json(const Json& json, Mixing& mixing);

}  // namespace bld
