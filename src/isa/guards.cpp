#include "isa/guards.hpp"

#include "isa/executor.hpp"

namespace bld::isa {
namespace {

// As in `pthread_create(&thread, 0, work, 0)`: the address is loaded as an argument, and a call of another file
// follows.
bool is_handed_out(const CodeMap& map, const Function& function, const Body& body, size_t step) {
  FullInstruction full;
  if (!map.decoder().decode_fully(map.bytes(function).substr(body.steps[step].address - function.start), full) ||
      full.operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
      !contains(kPassedRegisters, static_cast<size_t>(general_index(full.operands[0].reg.value))))
    return false;
  while (step != Body::kNowhere && body.steps[step].instruction.flow == Instruction::Flow::kPlain)
    step = body.steps[step].next;
  if (step == Body::kNowhere) return false;
  const Reference callee = map.reference_of(body.steps[step].instruction, body.steps[step].address);
  return callee.transfers() && callee.to != 0 && map.function_at(callee.to) == nullptr;
}

}  // namespace

Guards::Guards(Studies& studies, const ModelCpu& cpu)
    : studies_(studies), map_(studies.map()), cpu_(cpu), simulation_(simulate(studies, cpu)) {
  for (const auto& [start, behaviour] : simulation_) {
    for (const auto& use : behaviour.uses) users_.emplace(use.first, start);
  }
}

const Behaviour* Guards::behaviour_of(const Function& function) const {
  const auto found = simulation_.find(function.start);
  return found != simulation_.end() && found->second.complete ? &found->second : nullptr;
}

Way Guards::way_of(const Function& function, const Visit& visit) const {
  if (visit.reach == Reach::kNever) return {studies_.is_resolver(function.start) ? Guard::kIfunc : Guard::kCpuCheck};
  return {Guard::kNone, visit.reach == Reach::kAlways, visit.decided};
}

Way Guards::of_step(const Function& function, size_t step) {
  if (const Behaviour* behaviour = behaviour_of(function)) return way_of(function, behaviour->steps[step]);
  return {.always = studies_.is_unavoidable(studies_.of(function), step)};
}

std::vector<std::pair<Reference, Way>> Guards::uses_of(Address start, Address end) {
  std::vector<std::pair<Reference, Way>> uses;
  for (auto use = users_.lower_bound(start); use != users_.end() && use->first < end; ++use) {
    const Function& user = *map_.function_at(use->second);
    const Reference reference{use->first, user.start, Reference::Kind::kAddress};
    uses.emplace_back(reference, way_of(user, simulation_.at(user.start).uses.at(use->first)));
  }
  return uses;
}

std::optional<Way> Guards::of_reference(const Reference& reference) {
  const Function* user = map_.function_at(reference.from);
  if (user == nullptr) {
    const auto* region = map_.code().region_at(reference.from);
    // The loader runs every constructor.
    return Way{.always = region != nullptr && region->kind == Code::Region::Kind::kStartup};
  }
  Studies::Study& study = studies_.of(*user);
  const size_t step = study.body.find(reference.from);
  if (step == Body::kNowhere) return user->bounded ? std::optional(Way()) : std::nullopt;

  const bool branches = study.body.steps[step].instruction.flow == Instruction::Flow::kBranch;
  Way way = of_step(*user, step);
  if (const Behaviour* behaviour = behaviour_of(*user)) {
    // What becomes of an address is among the uses.
    if (reference.kind == Reference::Kind::kAddress) return way_of(*user, {});
    if (branches) way = way_of(*user, behaviour->taken.contains(step) ? behaviour->taken.at(step) : Visit());
  }
  // To hand on an address is not to call it, unless a library gets it, as it gets main or a thread's function.
  way.always &= reference.transfers()
                    ? !branches || behaviour_of(*user) != nullptr
                    : contains(map_.code().entries, user->start) ||
                          (reference.kind == Reference::Kind::kAddress && is_handed_out(map_, *user, study.body, step));
  return way;
}

}  // namespace bld::isa
