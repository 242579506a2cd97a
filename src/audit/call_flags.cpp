#include "audit/call_flags.hpp"

namespace bld::audit {
namespace {

bool shapes_code(const std::string& option) {
  if (has_text(option, "/") || option.starts_with("-frandom-seed") || option.starts_with("-gencode")) return false;
  return option.starts_with("-m") || option.starts_with("-f") || option.starts_with("-g") || option.starts_with("-std");
}

}  // namespace

CallFlags::CallFlags(const Call& call, const Level& level)
    : instructions_(isa::instructions_of(level)), march_(instructions_.cpu_option(call.options)) {
  for (const std::string& option : call.options) {
    if (option.starts_with("-O")) {
      optimisation_ = replace_all(option, "=", "");
    } else if (option.starts_with("--optimize=")) {
      optimisation_ = replace_all(option, "--optimize=", "-O");
    } else if (shapes_code(option) && !option.starts_with("-march=") && option != march_) {
      others_.push_back(option);
    }
  }
  std::tie(turned_on_, turned_off_) = instructions_.switched_by(others_);
  if (!march_.empty())
    by_march_ = instructions_.enabled_by_cpu(march_.substr(march_.find('=') + 1)).value_or(~Features{0});
}

std::string CallFlags::enabler_of(Features wanted) const {
  wanted &= features();
  if (wanted == 0) return "";
  if ((wanted & ~turned_on_) != 0) return march_;
  const auto covered = [&](const std::string& option) { return wanted & instructions_.switched_by({option}).first; };
  const auto best = std::ranges::find(others_, wanted, covered);
  return best != others_.end() ? *best : *std::ranges::find_if(others_, covered);
}

std::string CallFlags::disabler_of(Features wanted) const {
  wanted &= ~features();
  if (wanted == 0) return "";
  if ((wanted & ~turned_off_) != 0) return march_;
  return *std::find_if(others_.rbegin(), others_.rend(), [&](const std::string& option) {
    return (wanted & instructions_.switched_by({option}).second) != 0;
  });
}

Strings CallFlags::in_effect() const {
  Strings flags = others_;
  if (!march_.empty()) flags.push_back(march_);
  if (!optimisation_.empty()) flags.push_back(optimisation_);
  return flags;
}

bool only_assembles(const Call& call) {
  return std::ranges::all_of(call.sources, [](const std::string& source) {
    return source.ends_with(".s") || source.ends_with(".S") || source.ends_with(".sx");
  });
}

}  // namespace bld::audit
