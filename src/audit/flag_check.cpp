#include "audit/flag_check.hpp"

#include <fmt/format.h>

#include "audit/call_flags.hpp"

namespace bld::audit {
namespace {

// The calls of an origin that compile, and those of them for which a test holds.
struct Tally {
  size_t all = 0;
  std::vector<const Call*> found;

  template <class Test>
  Tally(const Level& level, const Origin& origin, Test&& test) {
    for (const Call* call : origin.units) {
      if (only_assembles(*call)) continue;
      ++all;
      if (test(CallFlags(*call, level))) found.push_back(call);
    }
  }

  bool is_most() const { return 2 * found.size() > all; }
  std::string share() const {
    return found.size() == all ? "compiled" : fmt::format("in {} of its {} calls, compiled", found.size(), all);
  }
};

Finding flag_finding(bool fails, const CodeFile& file, const Tally& tally, const std::string& flag,
                     const std::string& effect) {
  const std::string call = tally.found.front()->command();
  return {fails ? Finding::Severity::kError : Finding::Severity::kWarning,
          "flags",
          file.name,
          fmt::format("{} with {}, {}\n  in: {}\n  hint: {}", tally.share(), flag, effect, call, drop_flag_hint(flag)),
          {{"flag", flag}, {"call", call}}};
}

}  // namespace

Features enabled_throughout(const Level& level, const Origin& origin) {
  Features common = isa::instructions_of(level).emitted_unasked();
  const Tally tally(level, origin, [&](const CallFlags& flags) {
    common &= flags.features();
    return true;
  });
  return tally.all != 0 ? common : 0;
}

std::vector<Finding> check_flags_below(const CodeFile& file, const Level& level, const Origin& origin) {
  const Tally lower(level, origin, [&](const CallFlags& flags) { return !flags.disabler_of(level.features).empty(); });
  if (lower.found.empty()) return {};
  const Tally forced(level, origin, [&](const CallFlags& flags) {
    return (!flags.march().empty() && flags.disabler_of(level.features) == flags.march()) ||
           !flags.disabler_of(level.features & isa::instructions_of(level).vector_steps()).empty();
  });
  // A few such calls may hold the code that checks the CPU, or a fallback.
  const Tally& tally = forced.found.empty() ? lower : forced;
  const CallFlags flags(*tally.found.front(), level);
  return {flag_finding(forced.is_most(), file, tally, flags.disabler_of(level.features),
                       fmt::format("which is below {}: it lacks {}", level.name,
                                   isa::extension_names(level, level.features & ~flags.features())))};
}

std::vector<Finding> check_native(const CodeFile& file, const Level& level, const Origin& origin) {
  const Tally native(level, origin, [](const CallFlags& flags) { return flags.march().ends_with("=native"); });
  if (native.found.empty()) return {};
  return {flag_finding(true, file, native, CallFlags(*native.found[0], level).march(),
                       fmt::format("so its level is that of the machine that builds, and not {}", level.name))};
}

std::vector<Finding> check_flags_above(const CodeFile& file, const Level& level, const Origin& origin) {
  const Features above = enabled_throughout(level, origin) & ~file.allowed;
  if (above == 0) return {};
  const Tally all(level, origin, [](const CallFlags&) { return true; });
  const CallFlags flags(*all.found.front(), level);
  const bool unread = !file.unread.empty();
  return {flag_finding(unread && flags.knows_march(), file, all, flags.enabler_of(above),
                       fmt::format("which {} above {}; {}", flags.knows_march() ? "is" : "may be", level.name,
                                   unread ? "its bytecode keeps that for the link" : "no instruction needs it yet"))};
}

std::vector<Finding> tell_supplied_level(const std::set<const Call*>& calls, bool is_meant) {
  std::vector<const Call*> supplied(calls.begin(), calls.end());
  std::erase_if(supplied, [](const Call* call) { return call->supplied_march.empty() || only_assembles(*call); });
  if (supplied.empty()) return {};
  const Call& first = *supplied.front();
  return {{is_meant ? Finding::Severity::kWarning : Finding::Severity::kAllowed,
           "flags",
           "",
           fmt::format("bld supplied {} to {} of {} compiler calls, to which the spec passed no -march\n  as in: {}",
                       first.supplied_march, supplied.size(), calls.size(), first.command()),
           {{"reason", "supplied"}, {"flag", first.supplied_march}, {"call", first.command()}}}};
}

const Call* unoptimised_call(const Level& level, const Origin& origin) {
  const Tally plain(level, origin, [](const CallFlags& flags) { return !flags.is_optimised(); });
  return plain.is_most() ? plain.found.front() : nullptr;
}

std::string drop_flag_hint(const std::string& flag) {
  return fmt::format("remove the flag from the build, or add '## DROP_FLAGS {}' to the spec", flag);
}

}  // namespace bld::audit
