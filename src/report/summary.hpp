#pragma once

#include <map>
#include <optional>

#include "model/event.hpp"

namespace bld::report {

// How a run ended, from its events alone, so that it can be made again from the saved ones.
class Summary {
 public:
  explicit Summary(const std::vector<Event>& events) {
    for (const Event& event : events) add(event);
  }

  // The closing table, and what to try next. `invocation` is how this user starts bld.
  std::string text(const std::string& invocation) const;
  Json json() const;
  // 0, 1, or 2 if a spec or setting was at fault.
  int exit_status() const;

 private:
  struct VariantRow {
    event::Decided decided;
    std::optional<event::VariantReady> ready;
    bool failed = false;
  };
  struct PackageRows {
    std::vector<VariantRow> variants;
    std::optional<event::Installed> installed;
  };

  void add(const Event& event);
  VariantRow& row(const std::string& package, const std::string& level);
  static std::string result(const PackageRows& package, const VariantRow& variant);
  std::string cutoff_text() const;

  Strings targets_;
  Strings order_;
  std::map<std::string, PackageRows> packages_;
  std::vector<event::Failed> failures_;
  bool ok_ = false;
};

}  // namespace bld::report
