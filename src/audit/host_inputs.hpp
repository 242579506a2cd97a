#pragma once

#include <set>

#include "audit/origins.hpp"

namespace bld::audit {

// Finds what installed code took from the host without leave: a static library that is not declared, or a header of
// which a dependency has its own copy. Each is reported once.
class HostInputs {
 public:
  explicit HostInputs(const VariantInput& input);

  void check(const std::string& file, const Origin& origin);
  // Those that no compiler made: nothing leads to them from an installed file.
  void check_linker_calls(const std::vector<Call>& calls);
  const std::vector<Finding>& findings() const { return findings_; }

 private:
  bool is_declared(const fs::path& archive) const;
  void check_archives(const std::string& file, const Call& call);
  void check_headers(const std::string& file, const Call& call);

  const VariantInput& input_;
  Strings allowed_;
  std::set<std::string> reported_;
  std::vector<Finding> findings_;
};

}  // namespace bld::audit
