#pragma once

#include <map>
#include <set>

#include "audit/audit.hpp"
#include "audit/calls.hpp"

namespace bld::audit {

// The compiler calls whose code is in one installed file.
struct Origin {
  const Call* link = nullptr;
  std::vector<const Call*> units;  // those that had sources, in the order of the build
};

// Leads from installed files back to the recorded calls. A call whose output went into none, such as a probe of
// configure, is in no origin.
//
// Neither `install` nor `ar` is recorded. So a file is recognised by its machine code, which stripping and patchelf
// leave alone, among the outputs that are still in the build folder; failing that, by its name.
class Origins {
 public:
  Origins(const VariantInput& input, const std::vector<Call>& calls);

  Origin of(const fs::path& file);
  // Those of the origin's units whose object defines the function. With no known units, any call counts.
  std::vector<const Call*> definers(const Origin& origin, std::string_view function);
  // Those that the call's object defines. None unless that is still at hand.
  const std::set<std::string, std::less<>>& functions_of(const Call& call);

 private:
  struct Output {
    const Call* call;
    fs::path path;                      // as the build saw it
    bool replaced = false;              // by a later call
    std::optional<size_t> fingerprint;  // 0 if it is gone
  };

  fs::path on_host(const fs::path& seen) const;
  size_t fingerprint_of(Output& output) const;
  const Call* maker_of(const std::string& name, size_t fingerprint, bool linked);
  void add_parts(const fs::path& file, Origin& origin, std::set<const Call*>& seen);
  void add_call(const Call& call, Origin& origin, std::set<const Call*>& seen);
  std::vector<fs::path> inputs_of(const Call& call) const;

  const VariantInput& input_;
  std::vector<Output> outputs_;
  std::multimap<std::string, size_t> by_name_;
  std::map<const Call*, std::set<std::string, std::less<>>> functions_;
};

}  // namespace bld::audit
