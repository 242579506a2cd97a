#include "isa/guards.hpp"

namespace bld::isa {
namespace {

// How far a table row's check may lie from its function.
constexpr Address kRowBytes = 32;
// Steps from a branch to the call that it selects.
constexpr size_t kLongestApproach = 40;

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

Guards::Guards(Studies& studies, const ModelCpu& cpu)
    : studies_(studies), map_(studies.map()), facts_(studies.facts()), cpu_(cpu), simulation_(simulate(studies, cpu)) {
  for (const auto& [start, behaviour] : simulation_.functions) {
    for (const auto& use : behaviour.uses) users_.emplace(use.first, start);
  }
}

const Behaviour* Guards::behaviour_of(const Function& function) const {
  const auto found = simulation_.functions.find(function.start);
  return found != simulation_.functions.end() && found->second.complete ? &found->second : nullptr;
}

Way Guards::way_of(const Function& function, const Visit& visit) const {
  const bool resolves = studies_.is_resolver(function.start);
  if (visit.reach == Reach::kNever) return {resolves ? Guard::kIfunc : Guard::kCpuCheck};
  if (visit.reach == Reach::kDoubtful || (resolves && visit.reach == Reach::kSometimes && !visit.decided))
    return {resolves ? Guard::kUnfollowedIfunc : Guard::kUnfollowedCheck};
  return {Guard::kNone, visit.reach == Reach::kAlways, visit.decided};
}

Way Guards::of_step(const Function& function, size_t step) {
  if (const Behaviour* behaviour = behaviour_of(function)) return way_of(function, behaviour->steps[step]);
  Studies::Study& study = studies_.of(function);
  return study.trace.guarded[step] ? Way{Guard::kUnfollowedCheck}
                                   : Way{Guard::kNone, studies_.is_unavoidable(study, step)};
}

std::vector<std::pair<Reference, Way>> Guards::uses_of(Address start, Address end, bool is_near) {
  std::vector<std::pair<Reference, Way>> uses;
  for (auto use = users_.lower_bound(start); use != users_.end() && use->first < end; ++use) {
    const Function& user = *map_.function_at(use->second);
    const Reference reference{use->first, user.start, Reference::Kind::kAddress};
    Way way = way_of(user, simulation_.functions.at(user.start).uses.at(use->first));
    if (way.guard == Guard::kNone && !way.decided && !way.always && is_near && has_lost_track())
      way.guard = Guard::kUntracedBranch;
    uses.emplace_back(reference, way);
  }
  return uses;
}

std::optional<Way> Guards::of_reference(const Reference& reference, bool is_near) {
  const Function* user = map_.function_at(reference.from);
  if (user == nullptr) {
    const auto* region = map_.code().region_at(reference.from);
    // The loader runs every constructor.
    if (region != nullptr && region->kind == Code::Region::Kind::kStartup) return Way{.always = true};
    if (is_near && has_lost_track() && map_.function_at(reference.to) != nullptr) return Way{Guard::kUntracedBranch};
    return Way{lies_beside_a_check(reference.from) || may_be_replaced(reference.from) ? Guard::kTable : Guard::kNone};
  }
  Studies::Study& study = studies_.of(*user);
  const size_t step = study.body.find(reference.from);
  if (step == Body::kNowhere) return user->bounded ? std::optional(Way()) : std::nullopt;
  const bool takes_function = !reference.transfers() && map_.function_at(reference.to) != nullptr;
  if (takes_function && is_only_compared(map_, *user, study.body, step)) return std::nullopt;

  Way way = of_step(*user, step);
  if (const Behaviour* behaviour = behaviour_of(*user)) {
    const Instruction& instruction = study.body.steps[step].instruction;
    // What becomes of an address is among the uses.
    if (reference.kind == Reference::Kind::kAddress ||
        behaviour->table_reads.contains(reference.from + instruction.length))
      return way_of(*user, {});
    if (instruction.flow == Instruction::Flow::kBranch)
      way = way_of(*user, behaviour->taken.contains(step) ? behaviour->taken.at(step) : Visit());
  } else if (!reference.transfers() && (study.trace.decides || studies_.is_resolver(user->start))) {
    // Compilers load both addresses before they choose.
    way = way_of(*user, {Reach::kDoubtful});
  }
  if (way.guard == Guard::kUnfollowedCheck && reference.transfers() &&
      is_called_on_every_path(map_, study.body, reference.to))
    return Way{.always = true};
  if (way.guard == Guard::kNone && !way.decided && is_near && may_be_chosen(study, step, reference))
    way.guard = Guard::kUntracedBranch;
  // To hand on an address is not to call it, but that is how main is started.
  way.always &= reference.transfers() ? study.body.steps[step].instruction.flow != Instruction::Flow::kBranch ||
                                            behaviour_of(*user) != nullptr
                                      : contains(map_.code().entries, user->start);
  return way;
}

// Where the file keeps what cpuid reports in a place that we do not follow.
bool Guards::may_be_chosen(Studies::Study& user, size_t step, const Reference& reference) {
  if (!has_lost_track() || map_.function_at(reference.to) == nullptr) return false;
  if (!reference.transfers() && !studies_.is_unavoidable(user, step)) return true;
  // It has the results at hand, as in a thread's variable.
  return (!reference.transfers() && facts_.aware.contains(user.function->start)) || follows_a_flag(user, step);
}

// A variable that starts with one function, and that code which knows the CPU may set to another.
bool Guards::may_be_replaced(Address pointer) const {
  const auto* region = map_.code().region_at(pointer);
  return region != nullptr && region->kind == Code::Region::Kind::kVariable &&
         facts_.variables.overlaps(pointer, pointer + sizeof pointer);
}

// As in {is_supported, run}.
bool Guards::lies_beside_a_check(Address pointer) const {
  for (Address at = pointer - kRowBytes; at <= pointer + kRowBytes; at += sizeof(Address)) {
    const auto answer = facts_.answers.find(map_.code().pointer_at(at));
    if (at != pointer && map_.code().region_at(at) == map_.code().region_at(pointer) &&
        answer != facts_.answers.end() && answer->second.registers != 0)
      return true;
  }
  return false;
}

// The shape of `if (context->has_bmi2) fast(...);`.
bool Guards::follows_a_flag(const Studies::Study& user, size_t step) const {
  const Body& body = user.body;
  const auto leads_to_step = [&](size_t index) {
    for (size_t taken = 0; index != Body::kNowhere && taken < kLongestApproach; ++taken) {
      if (index == step) return true;
      index = body.steps[index].next != Body::kNowhere ? body.steps[index].next : body.steps[index].target;
    }
    return false;
  };
  for (size_t branch = 0; branch < body.steps.size(); ++branch) {
    const Body::Step& fork = body.steps[branch];
    if (fork.instruction.flow != Instruction::Flow::kBranch) continue;
    const bool is_taken = branch == step || leads_to_step(fork.target);
    if ((!is_taken && !leads_to_step(fork.next)) || !tests_a_flag(map_, *user.function, body, branch)) continue;
    if (!body.reach(is_taken ? fork.next : fork.target, branch)[step]) return true;
  }
  return false;
}

}  // namespace bld::isa
