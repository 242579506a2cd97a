#include "audit/instructions.hpp"

#include <fmt/format.h>

#include <span>

#include "audit/call_flags.hpp"
#include "audit/flag_check.hpp"
#include "elf/host_libraries.hpp"

namespace bld::audit {
namespace {

struct Reason {
  std::string_view key;
  std::string_view text;
};

Reason reason_of(isa::Verdict verdict) {
  using isa::Verdict;
  static const std::map<Verdict, Reason> reasons{
      {Verdict::kUnguarded, {"unguarded", "it can be reached without a check of the CPU"}},
      {Verdict::kWrongCheck, {"wrong-check", "a check of the CPU leads there, but it does not test for that"}},
      {Verdict::kMaybeData, {"maybe-data", "probably data: it has no symbol or unwind entry, and nothing calls it"}},
      {Verdict::kRareCpu, {"rare-cpu", "it would crash on a rare CPU of the level"}},
      {Verdict::kNeverAsks, {"never-asks", "nothing in the file asks what the CPU has"}},
      {Verdict::kOutlineAtomic, {"outline-atomics", "the compiler's helpers for atomics ask the kernel first"}},
      {Verdict::kUndecided,
       {"undecided", "bld cannot tell whether a check of the CPU, here or in a caller, guards the way there"}},
      {Verdict::kUnused, {"unreferenced", "bld does not see every way that leads there"}},
      {Verdict::kCountsZeros, {"tzcnt", "a CPU without BMI1 runs its tzcnt, and gives a wrong answer for zero"}},
      {Verdict::kCpuCheck, {"cpuid", "it lies behind a check of the CPU"}},
      {Verdict::kIfunc, {"ifunc", "an ifunc resolver chooses it"}},
      {Verdict::kVectorAbi,
       {"vector-clone", "by its name it passes wide vectors, so only code for such a CPU calls it"}},
      {Verdict::kData, {"data", "data inside a code section"}}};
  return reasons.at(verdict);
}

// What the note in the host's C library demands.
Features host_mark() {
  for (const fs::path& libc : elf::host_library_paths("libc.so.6")) {
    const auto code = fs::exists(libc) ? isa::load_code(libc, kThisMachine) : std::nullopt;
    if (code) return code->marked_level != nullptr ? code->marked_level->features : 0;
  }
  return 0;
}

std::string object_of(const Call& call) {
  return call.output.empty() ? fs::path(call.sources.at(0)).filename().replace_extension(".o").string() : call.output;
}

struct Cause {
  const Call* call = nullptr;
  std::string flag;  // empty if the source itself asks for the instruction
};

struct ExcessGroup {
  Cause cause;
  std::vector<const NamedExcess*> excesses;
};

class InstructionJudge {
 public:
  InstructionJudge(const CodeFile& file, const Level& level, const Origin& origin, Origins* origins)
      : file_(file), level_(level), origin_(origin), origins_(origins) {}

  std::vector<Finding> judge() {
    if (!file_.problem.empty()) add(Finding::Severity::kError, "its code cannot be read: " + file_.problem);
    if (!file_.unread.empty()) {
      Strings parts = file_.unread;
      std::erase(parts, "");
      add(Finding::Severity::kWarning, "instructions are not checked in compiler bytecode or outside the file" +
                                           (parts.empty() ? "" : ": " + some_of(parts)))
          .details["grade"] = grade::kAssumed;
    }
    if (!file_.skipped.empty()) {
      add(Finding::Severity::kWarning, "not audited: " + file_.skipped).details = {{"reason", "not-audited"},
                                                                                   {"grade", grade::kAssumed}};
    }
    if (file_.largest_page < level_.machine.largest_page) {
      add(Finding::Severity::kError,
          fmt::format("its segments are aligned to {} bytes, so it does not load where pages have {}\n  hint: link it "
                      "without '-z max-page-size', or with that size",
                      file_.largest_page, level_.machine.largest_page))
          .details["reason"] = "page-size";
    }
    if (file_.marked != nullptr) report_mark(*file_.marked);
    std::vector<NamedExcess> all = file_.excesses;
    // Only a compiler that was given BMI1 leaves out the test for zero.
    if (std::ranges::any_of(origin_.units,
                            [&](auto* call) { return (flags_of(*call).features() & feature::kBMI1) != 0; }))
      std::ranges::copy_if(file_.counting, std::back_inserter(all),
                           [&](auto& excess) { return !cause_of(excess).flag.empty(); });
    if (!all.empty()) everywhere_ = enabled_throughout(level_, origin_);
    std::map<std::string, ExcessGroup> refused;
    std::map<std::pair<isa::Verdict, bool>, std::vector<const NamedExcess*>> passed;
    for (const NamedExcess& excess : all) {
      if (!is_refused(excess)) {
        passed[{excess.verdict, excess.proved}].push_back(&excess);
        continue;
      }
      const Cause cause = cause_of(excess);
      ExcessGroup& group = refused[cause.flag];
      group.excesses.push_back(&excess);
      if (group.excesses.size() > 1 && !is_better_example(excess, *group.excesses.front())) continue;
      std::swap(group.excesses.front(), group.excesses.back());
      group.cause = cause;
    }
    for (const auto& [flag, group] : refused) refuse(group);
    for (const auto& [kind, excesses] : passed) let_through(kind.first, excesses);
    warn_of_shared_copies();
    return std::move(findings_);
  }

 private:
  Finding& add(Finding::Severity severity, std::string message) {
    return findings_.emplace_back(Finding{severity, "instructions", file_.name, std::move(message)});
  }

  bool is_refused(const NamedExcess& excess) {
    // The compiler's own library is in every program, and was not compiled with its flags.
    if (excess.verdict == isa::Verdict::kOutlineAtomic) return false;
    if (excess.verdict == isa::Verdict::kNeverAsks && !cause_of(excess).flag.empty()) return true;
    return excess.fails() || (excess.needs & everywhere_) != 0 || lower_copy_of(excess) != nullptr;
  }

  void report_mark(const Level& marked) {
    const bool unavoidable = marked.runs_on(host_mark());
    Finding& finding =
        add(unavoidable ? Finding::Severity::kWarning : Finding::Severity::kError,
            fmt::format("a note in it demands {}, so it does not start at {}\n  {}", marked.name, level_.name,
                        unavoidable ? "this host's C library demands as much, and marks every program"
                                    : fmt::format("hint: build it without -mneeded, '-z {}' or a higher level for Go",
                                                  marked.name)));
    finding.details = {{"reason", "marked"}, {"needs", std::string(marked.name)}};
  }

  bool is_better_example(const NamedExcess& a, const NamedExcess& b) {
    const auto merit = [&](const NamedExcess& excess) {
      return std::tuple(excess.fails(), lower_copy_of(excess) != nullptr, excess.always, !excess.symbol.empty(),
                        isa::level_rank(level_, excess.example_needs));
    };
    return merit(a) > merit(b);
  }

  // Of an inline function or a template that several objects define: a call that made a copy within the level.
  const Call* lower_copy_of(const NamedExcess& excess) {
    const bool is_reached = excess.fails() || excess.verdict == isa::Verdict::kUndecided;
    if (origins_ == nullptr || !is_reached || (!excess.weak && !excess.symbol.starts_with("_Z"))) return nullptr;
    const std::vector<const Call*> calls = origins_->definers(origin_, excess.symbol);
    const auto is_lower = [&](const Call* call) { return (flags_of(*call).features() & excess.needs) == 0; };
    const auto lower = std::ranges::find_if(calls, is_lower);
    return lower == calls.end() || std::ranges::all_of(calls, is_lower) ? nullptr : *lower;
  }

  // The loader merges the copies of different files as the linker does those of different objects. Whoever links an
  // archive merges even its hidden ones.
  void warn_of_shared_copies() {
    std::optional<Finding> worst;
    for (const NamedExcess& excess : file_.excesses) {
      if (!excess.weak || excess.fails() || (file_.linked && !file_.exports.contains(excess.symbol))) continue;
      if (excess.verdict == isa::Verdict::kVectorAbi || excess.verdict == isa::Verdict::kData) continue;
      const Cause cause = cause_of(excess);
      worst = Finding{
          Finding::Severity::kAllowed,
          "instructions",
          file_.name,
          fmt::format("exports its copy of {}, which needs {}; another file's code may get it in place of its own",
                      excess.name, level_name(excess.needs)),
          {{"reason", "shared-copy"}, {"function", excess.name}, {"grade", grade::kAssumed}}};
      // Without a flag, the source has asked for the instructions, and other copies most likely have them too.
      if (cause.flag.empty()) continue;
      worst->severity = Finding::Severity::kWarning;
      worst->details["call"] = cause.call->command();
      worst->message +=
          fmt::format("\n  caused by {} in: {}\n  hint: {}", cause.flag, cause.call->command(), kMergeHint);
      break;
    }
    if (worst) findings_.push_back(*worst);
  }

  const CallFlags& flags_of(const Call& call) { return flags_.try_emplace(&call, call, level_).first->second; }

  Cause cause_of(const NamedExcess& excess) {
    if (origins_ == nullptr) return {};
    std::vector<const Call*> suspects = origins_->definers(origin_, excess.symbol);
    const bool certain = !suspects.empty();
    if (!certain) {
      suspects = origin_.units;
      if (!excess.symbol.empty())
        std::erase_if(suspects, [&](auto* call) { return !origins_->functions_of(*call).empty(); });
    }
    for (const Features wanted : {excess.example_needs, excess.needs}) {
      for (const Call* call : suspects) {
        if (only_assembles(*call)) continue;
        if (std::string flag = flags_of(*call).enabler_of(wanted); !flag.empty()) return {call, std::move(flag)};
      }
    }
    return {certain || suspects.size() == 1 ? suspects.front() : origin_.link};
  }

  void refuse(const ExcessGroup& group) {
    const NamedExcess& example = *group.excesses.front();
    const Cause& cause = group.cause;
    const std::string needs = level_name(example.example_needs);
    const Call* lower = lower_copy_of(example);
    const bool from_main = file_.program && example.fails() && (example.always || (example.needs & everywhere_) != 0);
    const std::string subject =
        example.imported ? "it calls " + example.name + " of another file"
                         : fmt::format("{}{} holds '{}'", example.name,
                                       example.member.empty() || example.symbol.empty() ? "" : " in " + example.member,
                                       example.example);
    std::string message = fmt::format("{}, which needs {} ({}), above {}", subject, needs,
                                      isa::extension_names(level_, example.example_needs), level_.name);
    if (group.excesses.size() > 1) message += "\n  also too high: " + names_of(std::span(group.excesses).subspan(1));
    const bool is_whole = !example.fails() && (example.needs & everywhere_) != 0;
    if (example.verdict == isa::Verdict::kNeverAsks && lower == nullptr) {
      message += fmt::format("\n  {}", reason_of(example.verdict).text);
    } else if (is_whole && lower == nullptr) {
      message += "\n  all of the file was compiled that way, so its check of the CPU protects nothing";
    } else if (example.verdict == isa::Verdict::kWrongCheck) {
      message += fmt::format("\n  {}", reason_of(example.verdict).text);
      if (!example.cpu.empty()) message += fmt::format(": it would crash on {}", example.cpu);
    } else if (example.via != 0 && example.via != example.function) {
      message += fmt::format("\n  {} leads there without a check of the CPU", example.via_name);
    }
    if (lower != nullptr) {
      message += fmt::format("\n  {} and {} both define it, and the linker gave all callers the first one's copy",
                             object_of(*cause.call), object_of(*lower));
    }
    const bool excusable = lower == nullptr && !from_main;
    if (!cause.flag.empty()) {
      message += fmt::format("\n  caused by {} in: {}\n  hint: {}", cause.flag, cause.call->command(),
                             lower != nullptr ? std::string(kMergeHint) : drop_flag_hint(cause.flag));
    } else if (origins_ != nullptr) {
      message += "\n  no flag asks for it: it comes from assembly, a target attribute or prebuilt code";
      if (cause.call != nullptr) message += ", through: " + cause.call->command();
    }
    if (excusable && origins_ != nullptr && (cause.flag.empty() || (example.needs & everywhere_) == 0))
      message += "\n  hint: " + dispatches_hint();

    auto& details = add(Finding::Severity::kError, message).details;
    describe_example(example, group.excesses.size(), details);
    details["reason"] = is_whole ? "whole-file" : reason_of(example.verdict).key;
    if (lower != nullptr) details["reason"] = "merged";
    if (!excusable)
      details["certain"] = lower != nullptr ? "the linker merges the copies, whatever the program chooses"
                                            : "the program is above the level from main on";
    if (cause.call != nullptr) details["call"] = cause.call->command();
    if (!cause.flag.empty()) details["flag"] = cause.flag;
  }

  void let_through(isa::Verdict verdict, const std::vector<const NamedExcess*>& excesses) {
    Features needs = 0;
    for (const NamedExcess* excess : excesses) needs |= excess->needs;
    const Reason reason = reason_of(verdict);
    const std::string what = verdict == isa::Verdict::kData ? "" : isa::extension_names(level_, needs) + " in ";
    Finding& finding =
        add(Finding::Severity::kAllowed, fmt::format("let through {}{}: {}", what, names_of(excesses), reason.text));
    if (verdict != isa::Verdict::kData) describe_example(*excesses.front(), excesses.size(), finding.details);
    finding.details["reason"] = reason.key;
    if (excesses.front()->proved) return;
    finding.details["grade"] = grade::kAssumed;
    if (!excesses.front()->cpu.empty()) finding.message += fmt::format(" ({})", excesses.front()->cpu);
    if (verdict == isa::Verdict::kRareCpu) return;
    if (std::ranges::any_of(excesses, [](const NamedExcess* excess) { return excess->in_bare_code; })) {
      finding.severity = Finding::Severity::kWarning;
      finding.message +=
          "\n  that is no proof: without symbols and unwind tables, code cannot be told from data"
          "\n  hint: do not strip it, or compile it with -fasynchronous-unwind-tables";
      return;
    }
    // An author who asks for the instructions has thought of the CPU, but a flag may be a mistake.
    for (const NamedExcess* excess : excesses) {
      const Cause cause = cause_of(*excess);
      if (cause.flag.empty()) continue;
      finding.severity = Finding::Severity::kWarning;
      finding.message += fmt::format("\n  that is no proof; {} comes from {} in: {}\n  hint: {}", excess->name,
                                     cause.flag, cause.call->command(), dispatches_hint());
      finding.details.insert({{"flag", cause.flag}, {"call", cause.call->command()}});
      return;
    }
  }

  std::string dispatches_hint() const {
    std::string glob = file_.name;
    // A spec's line would split or expand these.
    std::replace_if(
        glob.begin(), glob.end(),
        [](char c) {
          return has_text(" \t\n,%[\\", {&c, 1});
        },
        '?');
    return fmt::format("if it runs only on CPUs that have it, add '## DISPATCHES {}'", glob);
  }

  void describe_example(const NamedExcess& example, size_t count, std::map<std::string, std::string>& details) const {
    details = {{"function", example.name},
               {"instruction", example.example},
               {"needs", level_name(example.example_needs)},
               {"extensions", isa::extension_names(level_, example.example_needs)},
               {"functions", std::to_string(count)}};
    if (!example.member.empty()) details["member"] = example.member;
    if (!example.via_name.empty()) details["via"] = example.via_name;
  }

  static std::string names_of(std::span<const NamedExcess* const> excesses) {
    Strings names;
    for (const NamedExcess* excess : excesses) names.push_back(excess->name);
    return some_of(names);
  }

  std::string level_name(Features features) const {
    const Level* level = isa::level_needed(level_, features);
    return level != nullptr ? std::string(level->name) : "more than any level";
  }

  const CodeFile& file_;
  const Level& level_;
  const Origin& origin_;
  Origins* origins_;
  Features everywhere_ = 0;
  std::map<const Call*, CallFlags> flags_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> judge_instructions(const CodeFile& file, const Level& level, const Origin& origin,
                                        Origins* origins) {
  return InstructionJudge(file, level, origin, origins).judge();
}

}  // namespace bld::audit
