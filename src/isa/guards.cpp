#include "isa/guards.hpp"

namespace bld::isa {
namespace {

// How far a table row's check may lie from its function.
constexpr Address kRowBytes = 32;
// Steps from a branch to the call that it selects.
constexpr size_t kLongestApproach = 40;
// An alternative that was inlined is at least this many steps long.
constexpr size_t kShortestAlternative = 40;

bool decode_step(const CodeMap& map, const Function& function, const Body::Step& step, FullInstruction& full) {
  return map.decoder().decode_fully(map.bytes(function).substr(step.address - function.start), full);
}

// `test x, x`, `test x, BIT`, `and x, BIT` or `cmp x, 0`, and then je or jne.
bool tests_a_flag(const CodeMap& map, const Function& function, const Body& body, size_t branch) {
  FullInstruction full;
  if (!decode_step(map, function, body.steps[branch], full) ||
      (full.info.mnemonic != ZYDIS_MNEMONIC_JZ && full.info.mnemonic != ZYDIS_MNEMONIC_JNZ)) {
    return false;
  }
  for (size_t index = branch; index-- > 0 && branch - index < kLongestApproach;) {
    if (!decode_step(map, function, body.steps[index], full)) break;
    const auto mnemonic = full.info.mnemonic;
    if (mnemonic != ZYDIS_MNEMONIC_CMP && mnemonic != ZYDIS_MNEMONIC_TEST && mnemonic != ZYDIS_MNEMONIC_AND) continue;
    // A flag is no pointer.
    if (full.operands[0].size == 64) return false;
    if (mnemonic == ZYDIS_MNEMONIC_TEST) return true;
    if (full.operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return false;
    return mnemonic == ZYDIS_MNEMONIC_AND || full.operands[1].imm.value.u <= 1;
  }
  return false;
}

// As in `if (handler == fast)`: the address is loaded, and the next use of its register is a comparison.
bool is_only_compared(const CodeMap& map, const Function& function, const Body& body, size_t step) {
  FullInstruction full;
  if (!decode_step(map, function, body.steps[step], full)) return false;
  if (full.info.mnemonic == ZYDIS_MNEMONIC_CMP) return true;
  if (full.operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER) return false;
  const ZydisRegister holder = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, full.operands[0].reg.value);
  bool compared = false;
  for (size_t taken = 0; taken < kLongestApproach && (step = body.steps[step].next) != Body::kNowhere; ++taken) {
    if (body.steps[step].instruction.flow == Instruction::Flow::kCall) break;
    if (!decode_step(map, function, body.steps[step], full)) return false;
    for (const ZydisDecodedOperand& operand : std::span(full.operands.data(), full.info.operand_count)) {
      if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER ||
          ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value) != holder) {
        continue;
      }
      if (full.info.mnemonic != ZYDIS_MNEMONIC_CMP) return compared && operand.actions == ZYDIS_OPERAND_ACTION_WRITE;
      compared = true;
    }
  }
  return compared;
}

// A compiler may copy a call that follows a check into both of its sides.
bool is_called_on_every_path(const CodeMap& map, const Body& body, Address callee) {
  std::vector<bool> seen(body.steps.size());
  for (std::vector<size_t> open{0}; !open.empty();) {
    const size_t index = open.back();
    open.pop_back();
    if (index == Body::kNowhere || seen[index]) continue;
    seen[index] = true;
    const Body::Step& step = body.steps[index];
    const bool is_branch = step.instruction.flow == Instruction::Flow::kBranch;
    const bool calls = map.reference_of(step.instruction, step.address).to == callee;
    if (calls && !is_branch) continue;
    if (step.target == Body::kNowhere && (is_branch ? !calls : step.next == Body::kNowhere)) return false;
    open.insert(open.end(), {step.next, step.target});
  }
  return true;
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
  const bool takes_function = used != nullptr && !reference.transfers();
  const bool aware = facts_.aware.contains(user->start);
  if (user->bounded && !may_be_chosen && !aware && !(takes_function && used->needs != 0)) return Guard::kNone;
  const Study& found = study(*user);
  const size_t step = found.body.find(reference.from);
  if (step == Body::kNowhere) return user->bounded ? std::optional(Guard::kNone) : std::nullopt;
  if (aware && reference.transfers() && is_called_on_every_path(map_, found.body, reference.to)) return Guard::kNone;
  // Compilers load both addresses before they choose.
  if (found.trace.guarded[step] || (found.trace.decides && !reference.transfers())) return Guard::kCpuCheck;
  if (takes_function && is_only_compared(map_, *user, found.body, step)) return std::nullopt;
  // It has the results at hand, though in a place that we do not follow, such as a thread's variable.
  if (takes_function && aware && facts_.lost_track && (used->needs != 0 || !used->bounded))
    return Guard::kUntracedBranch;
  if (!may_be_chosen) return Guard::kNone;
  return is_one_of_two_ways(*user, step, takes_function) ? Guard::kUntracedBranch : Guard::kNone;
}

// As in {is_supported, run}.
bool Guards::lies_beside_a_check(Address pointer) const {
  // The loader runs every constructor.
  const auto* region = map_.code().region_at(pointer);
  if (region != nullptr && region->kind == Code::Region::Kind::kStartup) return false;
  for (Address at = pointer - kRowBytes; at <= pointer + kRowBytes; at += sizeof(Address)) {
    const auto answer = facts_.answers.find(map_.code().pointer_at(at));
    if (at != pointer && answer != facts_.answers.end() && answer->second.registers != 0) return true;
  }
  return false;
}

// The shape of `if (context->has_bmi2) fast(...); else plain(...);`. A pointer that is overwritten needs no `else`.
bool Guards::is_one_of_two_ways(const Function& function, size_t step, bool sets_pointer) {
  const Body& body = study(function).body;
  const auto leads_to_step = [&](size_t index) {
    for (size_t taken = 0; index != Body::kNowhere && taken < kLongestApproach; ++taken) {
      if (index == step) return true;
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
    if (sets_pointer) return true;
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

}  // namespace bld::isa
