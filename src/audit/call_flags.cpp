#include "audit/call_flags.hpp"

#include "isa/extensions.hpp"

namespace bld::audit {
namespace {

Features turned_on_by(std::string_view option) {
  return option.starts_with("-m") ? isa::enabled_by_flag(option.substr(2)) : 0;
}

Features turned_off_by(std::string_view option) {
  return option.starts_with("-mno-") ? isa::disabled_by_flag(option.substr(5)) : 0;
}

bool shapes_code(const std::string& option) {
  if (has_text(option, "/") || option.starts_with("-frandom-seed") || option.starts_with("-gencode")) return false;
  return option.starts_with("-m") || option.starts_with("-f") || option.starts_with("-g") || option.starts_with("-std");
}

}  // namespace

CallFlags::CallFlags(const Call& call) {
  for (const std::string& option : call.options) {
    if (option.starts_with("-march=")) {
      march_ = option;
    } else if (option.starts_with("-O")) {
      optimisation_ = replace_all(option, "=", "");
    } else if (option.starts_with("--optimize=")) {
      optimisation_ = replace_all(option, "--optimize=", "-O");
    } else if (shapes_code(option)) {
      others_.push_back(option);
      turned_on_ |= turned_on_by(option);
      turned_off_ = (turned_off_ & ~turned_on_by(option)) | turned_off_by(option);
    }
  }
  // POPCNT comes with SSE4.2 only if that stays on.
  if ((turned_off_ & feature::kSSE4_2) != 0 && !contains(others_, "-mpopcnt") && !contains(others_, "-mabm")) {
    turned_on_ &= ~feature::kPOPCNT;
  }
  if (!march_.empty()) by_march_ = isa::enabled_by_march(march_.substr(march_.find('=') + 1)).value_or(~Features{0});
}

std::string CallFlags::enabler_of(Features wanted) const {
  wanted &= features();
  if (wanted == 0) return "";
  if ((wanted & ~turned_on_) != 0) return march_;
  const auto covers_all = [&](const std::string& option) { return (wanted & ~turned_on_by(option)) == 0; };
  const auto covers_any = [&](const std::string& option) { return (wanted & turned_on_by(option)) != 0; };
  const auto best = std::ranges::find_if(others_, covers_all);
  return best != others_.end() ? *best : *std::ranges::find_if(others_, covers_any);
}

std::string CallFlags::disabler_of(Features wanted) const {
  wanted &= ~features();
  if (wanted == 0) return "";
  if ((wanted & ~turned_off_) != 0) return march_;
  return *std::find_if(others_.rbegin(), others_.rend(),
                       [&](const std::string& option) { return (wanted & turned_off_by(option)) != 0; });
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
