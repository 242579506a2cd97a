#pragma once

#include <map>

#include "base/text.hpp"
#include "model/json.hpp"

namespace bld {

struct Finding {
  enum class Severity { kError, kWarning, kAllowed };

  Severity severity = Severity::kError;
  std::string check;  // which audit found it
  std::string file;   // relative to the variant's tree
  std::string message;
  // Parts of the message, for scripts: "function", "instruction", "needs", "call", "flag". Each may be absent.
  // "grade" is there if the finding leaves something unproved.
  std::map<std::string, std::string> details;

  bool operator==(const Finding&) const = default;
};

// In bytes, over a variant's programs, libraries, objects and archives.
struct DebugSizes {
  std::string policy;        // "keep", "strip" or "split"
  std::uint64_t before = 0;  // as built
  std::uint64_t debug = 0;   // the debug sections' share of that
  std::uint64_t after = 0;   // as installed
  std::uint64_t split = 0;   // the separate debug files
};

// How bld knows that a variant runs on the oldest CPU of its level.
namespace grade {
constexpr const char* kProved = "proved";    // from its files
constexpr const char* kTested = "tested";    // not that, but its %check passed on such a CPU
constexpr const char* kAssumed = "assumed";  // neither
}  // namespace grade

// The audit of one variant.
struct AuditReport {
  std::vector<Finding> findings;
  int compiler_calls = 0;
  DebugSizes debug;
  int cache_hits = 0;  // of the compile cache
  int cache_misses = 0;
  int other_hits = 0;  // likewise, for the links and the tests of build systems
  int other_misses = 0;
  int code_files = 0;  // programs, libraries, objects and archives whose instructions were read
  Strings flags;       // sorted: those in effect in any call that made installed code

  std::string grade = grade::kAssumed;

  // Sets it to proved or assumed, by the findings.
  void settle_grade();
  int count(Finding::Severity severity) const;
  bool passed() const { return count(Finding::Severity::kError) == 0; }
};

// For a terminal; may have several lines.
std::string describe(const Finding& finding);

void to_json(Json& json, const AuditReport& report);
void from_json(const Json& json, AuditReport& report);

}  // namespace bld
