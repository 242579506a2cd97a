#include "isa/simulation.hpp"

#include "isa/cpu_variables.hpp"
#include "isa/executor.hpp"

namespace bld::isa {
namespace {

using Study = Studies::Study;

// Those that a callee leaves as they were.
constexpr std::array<size_t, 7> kKeptRegisters{3, 4, 5, 12, 13, 14, 15};
constexpr size_t kStackRegister = 4;

constexpr size_t kDeepestCall = 6;
constexpr Address kSmallFunction = 600;
constexpr size_t kMostStepsOfARoot = 40'000;
constexpr int kMostRounds = 5;
// For PathState::key, beside those of the instructions that read a variable.
constexpr Address kSideEntryKey = 1;
constexpr Address kUnlikelyKey = 2;

class Simulator {
 public:
  Simulator(Studies& studies, const ModelCpu& cpu)
      : studies_(studies),
        map_(studies.map()),
        cpu_(cpu),
        variables_(map_, studies.facts(), cpu),
        followed_(variables_.users()) {
    followed_.insert(learnt_.listeners.begin(), learnt_.listeners.end());
    for (const Address answer : learnt_.answers) {
      followed_.insert(answer);
      for (const Reference& reference : map_.references_to(answer, answer + 1)) {
        if (const Function* caller = map_.function_at(reference.from)) followed_.insert(caller->start);
      }
    }
    for (const Address resolver : map_.code().resolvers) {
      if (const Function* function = map_.function_at(resolver)) followed_.insert(function->start);
    }
  }

  Simulation run() {
    for (const Address start : followed_) {
      if (is_entered_from_outside(*map_.function_at(start))) roots_.emplace(start, kNotRun);
    }
    // A root is run again when more is known of the variables than when it read them.
    bool settled = false;
    for (int round = 0; !settled; ++round) {
      settled = true;
      for (auto& [start, knowledge] : roots_) {
        if (knowledge == kFinal || knowledge == variables_.knowledge()) continue;
        settled = false;
        knowledge = variables_.knowledge();
        if (!run_root(*map_.function_at(start), round < kMostRounds)) knowledge = kFinal;
      }
    }
    return finish();
  }

  // The studies' facts, with those that the run has come upon.
  const CpuFacts& learnt() const { return learnt_; }

 private:
  static constexpr size_t kFinal = SIZE_MAX;
  static constexpr size_t kNotRun = SIZE_MAX - 1;

  // One call of a function, with its cold parts.
  struct Call {
    std::map<std::pair<Address, Address>, PathState> joins;  // by address and key
    std::set<std::pair<Address, Address>> open;
    std::map<Address, PathState> returns;  // by key
  };

  bool is_entered_from_outside(const Function& function) const {
    const auto* symbol = map_.code().symbol_at(function.start);
    const auto references = map_.references_to(function.start, function.end);
    return references.empty() ||
           (symbol != nullptr && (symbol->exported || (symbol->global && map_.code().entries.empty()))) ||
           contains(map_.code().entries, function.start) ||
           std::ranges::any_of(references, [&](const Reference& reference) {
             const Function* user = map_.function_at(reference.from);
             return !reference.transfers() || user == nullptr || !followed_.contains(user->start);
           });
  }

  // As libgcc's, which fills what __builtin_cpu_supports reads. It runs once, and a later call is taken to do the same.
  bool is_detecting_constructor(const Function& function) const {
    return function.queries_cpu &&
           std::ranges::any_of(map_.references_to(function.start, function.start + 1), [&](const Reference& reference) {
             const Code::Region* region = map_.code().region_at(reference.from);
             return region != nullptr && region->kind == Code::Region::Kind::kStartup;
           });
  }

  // False if its result cannot change any more.
  bool run_root(const Function& function, bool in_time) {
    steps_left_ = in_time ? kMostStepsOfARoot : 0;
    reads_variables_ = false;
    asks_cpu_ = function.queries_cpu;
    constructor_ = is_detecting_constructor(function) ? function.start : 0;
    touched_.clear();
    PathState state;
    state.registers[kStackRegister] = Value::of(PathState::kStackStart);
    for (PathState& end : call(function, state)) {
      current_ = &behaviour_of(studies_.of(function));
      // A function that returns nothing may leave anything in rax and rdx.
      const bool resolves = studies_.is_resolver(function.start);
      if (!resolves && tells_of_cpu(end.registers[0], 4)) note_answer(function);
      if (resolves || end.registers[0].age != Age::kSpent) lose(end, end.registers[0], resolves);
      if (!resolves && end.registers[2].age >= Age::kRead) lose(end, end.registers[2]);
      forget_variables(end);
    }
    if (steps_left_ > 0) return reads_variables_;
    // A run of its own, with nothing known, covers whatever this root would have made a callee do.
    for (const Address start : touched_) {
      if (start == function.start || !followed_.contains(start)) give_up(*map_.function_at(start));
      if (followed_.contains(start)) roots_.emplace(start, kNotRun);
    }
    return false;
  }

  // Nothing is known of what it does, or passes to those that it calls.
  void give_up(const Function& function) {
    if (!given_up_.insert(function.start).second) return;
    for (const Body::Step& step : studies_.of(function).body.steps) {
      if (step.instruction.operand == Instruction::Operand::kNone) continue;
      const Reference reference = map_.reference_of(step.instruction, step.address);
      variables_.expose(reference.to, false);
      if (reference.transfers() && followed_.contains(reference.to)) roots_.emplace(reference.to, kNotRun);
    }
  }

  Simulation finish() {
    for (const Address start : followed_) behaviour_of(studies_.of(*map_.function_at(start)));
    for (auto& [start, behaviour] : result_)
      behaviour.complete = followed_.contains(start) && !given_up_.contains(start);
    return std::move(result_);
  }

  Behaviour& behaviour_of(const Study& study) {
    Behaviour& behaviour = result_[study.function->start];
    behaviour.steps.resize(study.body.steps.size());

    return behaviour;
  }

  // `runs`: it is called here, or by the library that gets it. To store a pointer or to pass it on is not to call it.
  void lose(PathState& state, const Value& value, bool runs = false) {
    if (value.is_known() && PathState::on_stack(value.bits)) state.leaked = std::min(state.leaked, value.bits);
    variables_.expose(value.origin, value.age != Age::kFresh);
    use(state, value, runs);
  }

  void use(const PathState& state, const Value& value, bool runs) {
    if (value.origin == 0) return;
    const bool is_sure = runs && (value.trust == Trust::kPlain || value.is_certain());
    current_->uses[value.origin].raise(is_sure ? state.reach() : Reach::kPerhaps, value.trust != Trust::kPlain);
  }

  // A chosen pointer needs no following, since the choice already counts as its use.
  static bool tells_of_cpu(const Value& value, unsigned size) {
    return value.trust >= Trust::kImplied && value.origin == 0 && (value.known & Value::mask(size * 8)) != 0;
  }

  // A large function that merely consults the facts returns something else.
  void note_answer(const Function& function) {
    if (function.end - function.start <= kSmallFunction) learnt_.answers.insert(function.start);
  }

  void drop(PathState& state, const PathState::Cell& cell) {
    if (cell.written && !PathState::on_stack(cell.at) && tells_of_cpu(cell.value, cell.size)) {
      if (map_.code().region_at(cell.at) != nullptr) learnt_.variables.add(cell.at, cell.at + cell.size);
      if (cell.at == 0 && cell.value.trust >= Trust::kExact && !stack_.empty())
        note_answer(*map_.function_at(stack_[0]));
    }
    if (cell.written && !PathState::on_stack(cell.at)) variables_.add(cell, constructor_);
    lose(state, cell.value);
  }

  void drop_cells(PathState& state, const std::function<bool(const PathState::Cell&)>& goes) {
    // Dropping one may leak the place of another.
    for (auto cell = state.cells.begin(); (cell = std::ranges::find_if(state.cells, goes)) != state.cells.end();) {
      const PathState::Cell gone = *cell;
      state.cells.erase(cell);
      drop(state, gone);
    }
  }

  void forget_variables(PathState& state) {
    drop_cells(state, [](const PathState::Cell& cell) { return !PathState::on_stack(cell.at); });
  }

  void merge(PathState& into, PathState other) {
    std::vector<PathState::Cell> lost;
    merged_ = into.merge(other, [&](const PathState::Cell& cell) { lost.push_back(cell); });
    const Address leaked = into.leaked;
    for (const PathState::Cell& cell : lost) drop(other, cell);
    into.leaked = std::min(leaked, other.leaked);
    merged_ |= into.leaked != leaked;
  }

  // A pointer that the next instructions overwrite must not count as used when two ways meet.
  void clear_dead_registers(Address address, PathState& state) const {
    const Function& function = *map_.function_at(address);
    for (std::uint32_t read = 0; address < function.end;) {
      const FullInstruction* next = map_.decoder().decode_again(map_.bytes(function).substr(address - function.start));
      if (next == nullptr || (next->info.mnemonic != ZYDIS_MNEMONIC_LEA && next->info.mnemonic != ZYDIS_MNEMONIC_MOV))
        return;
      for (const ZydisDecodedOperand& operand : {next->operands[1], next->operands[0]}) {
        const bool is_memory = operand.type == ZYDIS_OPERAND_TYPE_MEMORY;
        if (!is_memory && operand.type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
        for (const ZydisRegister name :
             {is_memory ? operand.mem.base : operand.reg.value, is_memory ? operand.mem.index : ZYDIS_REGISTER_NONE}) {
          const int index = general_index(name);
          if (index < 0 || (read >> index & 1U) != 0) continue;
          read |= 1U << index;
          if (!is_memory && operand.id == 0 && operand.size >= 32) state.registers[static_cast<size_t>(index)] = {};
        }
      }
      address += next->info.length;
    }
  }

  void flow_to(Call& call, Address address, PathState state) {
    state.arrive_at(address);
    clear_dead_registers(address, state);
    const auto [known, is_new] = call.joins.try_emplace({address, state.key}, state);
    if (!is_new) merge(known->second, std::move(state));
    if (is_new || merged_) call.open.insert(known->first);
  }

  void leave(Call& call, PathState state) {
    const auto [known, is_new] = call.returns.try_emplace(state.key, state);
    if (!is_new) merge(known->second, std::move(state));
  }

  // The states in which it returns.
  std::vector<PathState> call(const Function& function, const PathState& start) {
    Call call;
    stack_.push_back(function.start);
    touched_.insert(function.start);
    Study& study = studies_.of(function);
    current_ = &behaviour_of(study);
    flow_to(call, function.start, start);
    // Where an exception lands, or other code jumps in, nothing is known.
    for (const size_t entry : study.body.side_entries) {
      const Address address = study.body.steps.at(entry).address;
      const auto references = map_.references_to(address, address + 1);
      const auto is_own = [&](const Reference& reference) {
        return is_part_of(map_.function_at(reference.from), function);
      };
      if (!references.empty() && std::ranges::all_of(references, is_own)) continue;
      flow_to(call, address, {.choice_until = PathState::kReturn, .key = kSideEntryKey});
    }
    while (!call.open.empty() && steps_left_ > 0) {
      const auto place = call.open.extract(call.open.begin()).value();
      walk(call, place.first, call.joins.at(place));
    }
    stack_.pop_back();
    std::vector<PathState> returns;
    for (auto& [key, state] : call.returns) {
      // A caller learns nothing from a way that began with nothing known.
      if (key != kSideEntryKey || stack_.empty()) {
        returns.push_back(std::move(state));
      } else {
        returns.push_back(start);
        returns.back().key = kSideEntryKey;
        call_unknown_code(returns.back(), false);
        for (const size_t index : {size_t{0}, size_t{2}}) returns.back().registers[index] = state.registers[index];
        forget_variables(state);
      }
    }
    return returns;
  }

  // A compiler puts the rare branches of a function elsewhere, where only that function jumps.
  bool is_part_of(const Function* part, const Function& whole) const {
    const auto comes_back = [&](const Reference& reference) { return map_.function_at(reference.from) == part; };
    if (part == nullptr || (!followed_.contains(part->start) &&
                            std::ranges::none_of(map_.references_to(whole.start + 1, whole.end), comes_back)))
      return false;
    return std::ranges::all_of(map_.references_to(part->start, part->end), [&](const Reference& reference) {
      const Function* user = map_.function_at(reference.from);
      return reference.kind == Reference::Kind::kJump && (user == &whole || user == part);
    });
  }

  void walk(Call& call, Address address, PathState state) {
    const Function* function = map_.function_at(address);
    Study& study = studies_.of(*function);
    Behaviour& behaviour = behaviour_of(study);
    touched_.insert(function->start);
    for (size_t index = study.body.find(address); index != Body::kNowhere;) {
      const Body::Step& step = study.body.steps[index];
      steps_left_ = steps_left_ > 0 && (studies_.afford(1) || asks_cpu_) ? steps_left_ - 1 : 0;
      if (steps_left_ == 0) return;
      current_ = &behaviour;
      state.arrive_at(step.address);
      behaviour.steps[index].raise(state.reach(), state.decision_until != 0);
      if (!take_step(call, study, index, state)) return;
      index = step.next;
      const Address next = step.address + step.instruction.length;
      // Assembly may run on into the next function.
      if (index == Body::kNowhere && step.instruction.flow != Instruction::Flow::kCall)
        return jump(call, study, next, state);
      if (index == Body::kNowhere) return forget_variables(state);
      if (study.body.steps[index].joins) return flow_to(call, next, std::move(state));
    }
  }

  // False unless the way goes on with the next instruction.
  bool take_step(Call& call, Study& study, size_t index, PathState& state) {
    using Flow = Instruction::Flow;
    const Body::Step& step = study.body.steps[index];
    const Flow flow = step.instruction.flow;
    if (flow == Flow::kPadding) return true;
    if (flow == Flow::kReturn) leave(call, state);
    const FullInstruction* decoded =
        map_.decoder().decode_again(map_.bytes(*study.function).substr(step.address - study.function->start));
    if (flow == Flow::kReturn || flow == Flow::kTrap || decoded == nullptr) return false;
    StepExecutor executor(map_, cpu_, listener_, state, step.address, step.instruction, *decoded);
    if (const auto source = executor.source()) load_variable(call, step.address, *source, state);
    if (flow == Flow::kPlain || flow == Flow::kCpuQuery) {
      executor.execute();
      return true;
    }
    if (flow == Flow::kBranch) return branch(call, study, index, decoded->info.opcode, state);

    const Reference reference = map_.reference_of(step.instruction, step.address);
    Address target = reference.transfers() ? reference.to : 0;
    if (step.instruction.operand != Instruction::Operand::kTarget && target == 0) {
      const Value value = executor.target();
      if (value.is_known()) target = value.bits;
      const bool is_case =
          flow == Flow::kJump && study.body.find(target) != Body::kNowhere && target != study.function->start;
      if (!is_case) lose(state, value, true);
      if (step.switches && (target == 0 || (is_case && value.tests_cpu() && !value.is_certain())))
        part_ways(study, index, state);
      if (step.switches && target == 0 && study.body.jumps_anywhere) steps_left_ = 0;
      for (size_t i = 0; step.switches && target == 0 && i < study.body.cases.size(); ++i) {
        flow_to(call, study.body.steps.at(study.body.cases[i]).address, state);
      }
    }
    if (flow == Flow::kJump) {
      jump(call, study, target, state);
      return false;
    }
    std::vector<PathState> returns = enter(target, state);
    if (returns.size() == 1 && step.next != Body::kNowhere) {
      state = std::move(returns[0]);
      return true;
    }
    for (PathState& next : returns) {
      step.next != Body::kNowhere ? flow_to(call, step.address + step.instruction.length, std::move(next))
                                  : forget_variables(next);
    }
    return false;
  }

  // The likeliest content goes on in this state, and each other one in a state of its own.
  void load_variable(Call& call, Address address, PathState::Cell cell, PathState& state) {
    if (!variables_.holds(cell.at, cell.size) || state.has_cell(cell.at, cell.size)) return;
    reads_variables_ = true;
    const std::vector<Value> contents = variables_.contents(cell.at, cell.size, constructor_);
    cell.value = contents[0];
    for (size_t i = 1; i < contents.size(); ++i) {
      PathState other = state;
      other.key = address * 8 + i;
      other.cells.push_back({cell.at, cell.size, contents[i]});
      flow_to(call, address, std::move(other));
    }
    if (state.key != 0 && contents.size() > 1) state.key = kUnlikelyKey;
    state.cells.push_back(cell);
  }

  void part_ways(Study& study, size_t index, PathState& state) {
    state.decision_until = 0;
    if (state.choice_until == 0) state.choice_until = meeting_of(study, index);
  }

  Address meeting_of(Study& study, size_t index) {
    const size_t meeting = studies_.meeting_of(study, index);
    return meeting == Body::kNowhere ? PathState::kReturn : study.body.steps[meeting].address;
  }

  bool branch(Call& call, Study& study, size_t index, unsigned opcode, PathState& state) {
    // The opcodes of loop and jrcxz.
    const bool counts = opcode >= 0xe0;
    if (counts) state.registers[1] = {};
    const Value test = counts ? Value() : condition(state.flags, opcode);
    const bool is_test = test.trust != Trust::kPlain;
    const bool decides = is_test && test.is_known() && test.is_certain();
    if (!test.is_known() || (is_test && !decides)) part_ways(study, index, state);
    if (decides && state.decision_until == 0) state.decision_until = meeting_of(study, index);
    for (Value& value : state.registers) {
      if (is_test && value.origin != 0) value.age = std::min(value.age, Age::kStale);
      // The side that a mere default does not take may replace the pointer.
      if (is_test && !decides && value.origin != 0) value.trust = Trust::kLoose;
    }
    // What the other side would have changed now stands for the outcome too.
    const auto imply = [&](Value& value) {
      if (decides && value.trust < Trust::kImplied && value.is_known() && !PathState::on_stack(value.bits))
        value.trust = Trust::kImplied;
    };
    std::ranges::for_each(state.registers, imply);
    for (PathState::Cell& cell : state.cells) {
      if (cell.written) imply(cell.value);
    }
    const Body::Step& step = study.body.steps[index];
    if (test.most() != 0) {
      Behaviour& behaviour = *current_;
      const Address target = map_.reference_of(step.instruction, step.address).to;
      if (step.target == Body::kNowhere) behaviour.taken[index].raise(state.reach(), state.decision_until != 0);
      jump(call, study, target, state);
      current_ = &behaviour;
    }
    return test.bits == 0;
  }

  void jump(Call& call, const Study& from, Address target, PathState state) {
    const Function* function = map_.function_at(target);
    const bool stays = function != nullptr &&
                       (function == from.function || function->start != target || is_part_of(function, *from.function));
    if (stays) return flow_to(call, target, std::move(state));
    for (PathState& end : enter(target, state)) leave(call, std::move(end));
  }

  bool is_worth_entering(const Function& callee, const PathState& state) const {
    const CpuFacts& facts = studies_.facts();
    if (stack_.size() >= kDeepestCall || contains(stack_, callee.start) || studies_.is_resolver(callee.start) ||
        is_detecting_constructor(callee))
      return false;
    // Or main would be lost from sight in the C library's start.
    if (contains(map_.code().entries, stack_.back())) return false;
    if (facts.answers.contains(callee.start) || facts.listeners.contains(callee.start)) return true;
    return callee.end - callee.start <= kSmallFunction &&
           (variables_.users().contains(callee.start) || std::ranges::any_of(kPassedRegisters, [&](size_t index) {
              const Value& value = state.registers[index];
              return value.is_known() && variables_.holds(value.bits, 1);
            }));
  }

  std::vector<PathState> enter(Address target, PathState state) {
    const Function* callee = map_.function_at(target);
    if (callee == nullptr || callee->start != target || !is_worth_entering(*callee, state)) {
      const auto is_answer = [&](size_t index) {
        const Value& value = state.registers[index];
        return value.trust == Trust::kExact && value.age == Age::kFresh && tells_of_cpu(value, 4);
      };
      if (callee != nullptr && std::ranges::any_of(kPassedRegisters, is_answer))
        learnt_.listeners.insert(callee->start);
      if (callee != nullptr && followed_.contains(callee->start)) roots_.emplace(callee->start, kNotRun);
      // The start of a static program hands main to a function of its own file.
      call_unknown_code(state, (target != 0 && callee == nullptr) || contains(map_.code().entries, stack_.back()));
      return {state};
    }
    Behaviour& caller = *current_;
    const PathState before = state;
    Value& stack = state.registers[kStackRegister];
    for (const size_t index : kKeptRegisters) state.registers[index] = {};
    stack = subtract(before.registers[kStackRegister], Value::of(sizeof(Address)), 64).result;
    if (state.choice_until != 0) state.choice_until = PathState::kReturn;
    state.decision_until = 0;

    std::vector<PathState> returns = call(*callee, state);
    current_ = &caller;
    for (PathState& after : returns) {
      for (const size_t index : kKeptRegisters) after.registers[index] = before.registers[index];
      const Value& top = before.registers[kStackRegister];
      std::erase_if(after.cells, [&](const auto& cell) { return PathState::on_stack(cell.at) && cell.at < top.bits; });
      if (after.leaked < top.bits) after.leaked = before.leaked;
      after.choice_until = before.choice_until;
      after.decision_until = before.decision_until;
    }
    return returns;
  }

  void call_unknown_code(PathState& state, bool runs_arguments) {
    constexpr Address kStackArguments = 64;
    for (size_t index = 0; index < state.registers.size(); ++index) {
      if (contains(kKeptRegisters, index)) continue;
      // A compiler that knows the callee may also keep a value in a register that passes no argument.
      const Value value = std::exchange(state.registers[index], {});
      const bool is_argument = value.age == Age::kFresh && contains(kPassedRegisters, index);
      const bool is_left_over = value.age == Age::kSpent || (index == 0 && map_.function_at(value.origin) == nullptr);
      if (!is_left_over) lose(state, value, is_argument && runs_arguments);
    }
    const Address top = state.registers[kStackRegister].bits;
    for (const PathState::Cell& cell : std::vector(state.cells)) {
      if (cell.at - top < kStackArguments && cell.value.origin != 0) lose(state, cell.value);
    }
    drop_cells(state,
               [&](const PathState::Cell& cell) { return !PathState::on_stack(cell.at) || cell.at >= state.leaked; });
    state.flags = {};
  }

  Studies& studies_;
  const CodeMap& map_;
  const ModelCpu& cpu_;
  CpuFacts learnt_ = studies_.facts();
  CpuVariables variables_;
  std::set<Address> followed_;
  // The functions that run with nothing known, and how much was known of the variables at their last run.
  std::map<Address, size_t> roots_;
  std::set<Address> given_up_;
  Simulation result_;
  const StepExecutor::Listener listener_{
      [this](PathState& state, const Value& value) { lose(state, value); },
      [this](PathState& state, const PathState::Cell& cell) { drop(state, cell); },
      [this](PathState& state, const Value& address) { use(state, address, false); }};

  // Of the root that is running.
  std::vector<Address> stack_;
  std::set<Address> touched_;
  Address constructor_ = 0;
  Behaviour* current_ = nullptr;
  size_t steps_left_ = 0;
  bool reads_variables_ = false;
  bool asks_cpu_ = false;  // everything else rests on such a root, so it runs even when the file's budget is spent
  bool merged_ = false;
};

}  // namespace

Simulation simulate(Studies& studies, const ModelCpu& cpu) { return Simulator(studies, cpu).run(); }

void learn_cpu_facts(Studies& studies, const ModelCpu& oldest) {
  // Far from its source a value has little to do with the CPU, and following it would mark half of the file.
  constexpr int kMostHops = 6;
  const ModelCpu newest{"", ~Features{0}};
  studies.renew_budget();
  for (int hop = 0, idle = 0; hop < kMostHops && idle < 2 && studies.afford(0); ++hop) {
    Simulator simulator(studies, hop % 2 == 0 ? newest : oldest);
    simulator.run();
    idle = studies.learn(simulator.learnt()) ? 0 : idle + 1;
  }
}

}  // namespace bld::isa
