#include "audit/guards.hpp"

namespace bld::audit {
namespace {

// How far a table row's check may lie from its function.
constexpr Address kRowBytes = 32;
// Steps from a branch to the call that it selects.
constexpr size_t kLongestApproach = 24;
// An alternative that was inlined is at least this many steps long.
constexpr size_t kShortestAlternative = 40;

// `test x, x`, `test x, BIT` or `cmp x, 0`, and then je or jne.
bool tests_a_flag(const CodeMap& map, const Function& function, const Body& body, size_t branch) {
  const auto decode = [&](size_t index, FullInstruction& full) {
    return map.decoder().decode_fully(map.bytes(function).substr(body.steps[index].address - function.start), full);
  };
  FullInstruction full;
  if (!decode(branch, full) || (full.info.mnemonic != ZYDIS_MNEMONIC_JZ && full.info.mnemonic != ZYDIS_MNEMONIC_JNZ)) {
    return false;
  }
  for (size_t index = branch; index > 0 && branch - index < kLongestApproach && decode(--index, full);) {
    if (full.info.mnemonic == ZYDIS_MNEMONIC_CMP || full.info.mnemonic == ZYDIS_MNEMONIC_TEST) {
      // A flag is no pointer.
      if (full.operands[0].size == 64) return false;
      return full.info.mnemonic == ZYDIS_MNEMONIC_TEST ||
             (full.operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && full.operands[1].imm.value.u <= 1);
    }
  }
  return false;
}

}  // namespace

Guards::Guards(const CodeMap& map)
    : map_(map), facts_(find_cpu_facts(map)), resolvers_(map.code().resolvers.begin(), map.code().resolvers.end()) {}

const Guards::Study& Guards::study(const Function& function) {
  const auto [entry, is_new] = studies_.try_emplace(function.start);
  Study& study = entry->second;
  if (!is_new) return study;
  study.body = read_body(map_, function);
  if (facts_.aware.contains(function.start)) study.trace = trace_cpu_facts(map_, function, study.body, facts_);
  study.trace.guarded.resize(study.body.steps.size());
  return study;
}

const Body& Guards::body(const Function& function) { return study(function).body; }

Guard Guards::of_step(const Function& function, size_t step) {
  return study(function).trace.guarded[step] ? Guard::kCpuCheck : Guard::kNone;
}

std::optional<Guard> Guards::of_reference(const Reference& reference) {
  const Function* user = map_.function_at(reference.from);
  if (user == nullptr) return lies_beside_a_check(reference.from) ? Guard::kTable : Guard::kNone;
  if (resolvers_.contains(user->start) && !reference.transfers()) return Guard::kIfunc;

  const Function* used = map_.function_at(reference.to);
  const bool may_be_chosen = facts_.lost_track && used != nullptr && used->needs != 0;
  if (user->bounded && !may_be_chosen && !facts_.aware.contains(user->start)) return Guard::kNone;
  const Study& found = study(*user);
  const size_t step = found.body.find(reference.from);
  if (step == Body::kNowhere) return user->bounded ? std::optional(Guard::kNone) : std::nullopt;
  // Compilers load both addresses before they choose.
  if (found.trace.guarded[step] || (found.trace.decides && !reference.transfers())) return Guard::kCpuCheck;
  return may_be_chosen && is_one_of_two_ways(*user, step) ? Guard::kUntracedBranch : Guard::kNone;
}

// As in {is_supported, run}.
bool Guards::lies_beside_a_check(Address pointer) const {
  for (Address at = pointer - kRowBytes; at <= pointer + kRowBytes; at += sizeof(Address)) {
    const auto answer = facts_.answers.find(map_.code().pointer_at(at));
    if (at != pointer && answer != facts_.answers.end() && answer->second.registers != 0) return true;
  }
  return false;
}

// The shape of `if (context->has_bmi2) fast(...); else plain(...);`.
bool Guards::is_one_of_two_ways(const Function& function, size_t step) {
  const Body& body = study(function).body;
  const auto leads_to_step = [&](size_t index) {
    for (size_t taken = 0; index != Body::kNowhere && taken < kLongestApproach; ++taken) {
      if (index == step) return true;
      if (body.steps[index].instruction.flow == Instruction::Flow::kBranch) break;
      index = body.steps[index].next;
    }
    return false;
  };
  for (size_t branch = 0; branch < body.steps.size(); ++branch) {
    const Body::Step& fork = body.steps[branch];
    if (fork.instruction.flow != Instruction::Flow::kBranch) continue;
    const bool is_taken = branch == step || leads_to_step(fork.target);
    if ((!is_taken && !leads_to_step(fork.next)) || !tests_a_flag(map_, function, body, branch)) continue;
    const std::vector<bool> ours = body.reach(is_taken ? fork.target : fork.next, branch);
    const std::vector<bool> other = body.reach(is_taken ? fork.next : fork.target, branch);
    if (other[step]) continue;
    size_t length = 0;
    for (size_t i = 0; i < other.size(); ++i) {
      if (!other[i] || ours[i]) continue;
      const Function* callee = map_.function_at(map_.reference_of(body.steps[i].instruction, 0).to);
      if ((callee != nullptr && callee != &function && callee->returns) || ++length >= kShortestAlternative)
        return true;
    }
  }
  return false;
}

}  // namespace bld::audit
