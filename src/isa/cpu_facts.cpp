#include "isa/cpu_facts.hpp"

#include "isa/cpu_trace.hpp"

namespace bld::isa {
namespace {

// Far from its source a value has little to do with the CPU, and following it would mark half of the file.
constexpr int kMostHops = 8;
// A variable may be reached from the address of a structure around it.
constexpr Address kWidestStructure = 512;

// For imports, of which we have only the name, and for the variables that the C and compiler runtimes fill.
bool names_cpu_facts(const Code::Symbol& symbol) {
  if (symbol.name == "__cpu_model" || symbol.name == "__cpu_features2") return true;
  if (symbol.kind != Code::Symbol::Kind::kImport) return false;
  if (symbol.name == "_rtld_global_ro") return true;
  const std::string name = replace_all(to_lower(symbol.name), "_", "");
  for (const char* part : {"cpuid", "cpufeature", "cpuflag", "cpucap", "cpusupports", "cpuhas", "cpuhave", "ia32cap",
                           "hasavx", "haveavx", "hassse", "havesse", "supportsavx"}) {
    if (has_text(name, part) && !has_text(name, "cpuidle")) return true;
  }
  return false;
}

class FactFinder {
 public:
  explicit FactFinder(const CodeMap& map) : map_(map) {}

  CpuFacts find() {
    for (const Function& function : map_.functions()) {
      if (function.queries_cpu) open_.insert(function.start);
    }
    for (const auto& symbol : map_.code().symbols) {
      if (!names_cpu_facts(symbol) || map_.references_to(symbol.address, symbol.address + 16).empty()) continue;

      add_variable(symbol.address, symbol.address + (symbol.size != 0 ? symbol.size : 256));
      if (symbol.kind == Code::Symbol::Kind::kImport) add_answer(symbol.address, {kResultRegisters, true});
    }
    for (int hop = 0; hop < kMostHops && !open_.empty(); ++hop) {
      for (const Address start : std::exchange(open_, {})) visit(*map_.function_at(start));
    }
    facts_.aware.merge(open_);
    for (const Address function : storing_) facts_.lost_track |= !pointer_is_known_[function];
    return std::move(facts_);
  }

 private:
  void visit(const Function& function) {
    const Body body = read_body(map_, function);
    if (!function.bounded && !body.plausible) return;
    const CpuTrace trace = trace_cpu_facts(map_, function, body, facts_);
    if (!trace.aware) return;
    facts_.aware.insert(function.start);

    if (trace.stores_in_structure) storing_.insert(function.start);
    for (const auto& [callee, known] : trace.pointer_is_known)
      pointer_is_known_.emplace(callee, true).first->second &= known;
    for (const auto& [start, end] : trace.variables.all()) add_variable(start, end);
    // A call to an ifunc gets the result of the chosen function, not the resolver's.
    if (trace.answer.any() && !contains(map_.code().resolvers, function.start))
      add_answer(function.start, trace.answer);
    for (const auto& [callee, registers] : trace.arguments) {
      Registers& known = facts_.arguments[callee];
      if ((registers & ~known) != 0) open_.insert(map_.function_at(callee)->start);
      known |= registers;
    }
  }

  void add_variable(Address start, Address end) {
    if (!facts_.variables.add(start, end)) return;
    for (const Reference& reference : map_.references_to(start - std::min(start, kWidestStructure), end)) {
      if (reference.kind == Reference::Kind::kPointer) {
        if (reference.to >= start) add_variable(reference.from, reference.from + sizeof(Address));
      } else if (reference.kind == Reference::Kind::kAddress || reference.to + sizeof(Address) > start) {
        open_user(reference);
      }
    }
  }

  void add_answer(Address function, const Answer& answer) {
    Answer& known = facts_.answers[function];
    const Answer merged{known.registers | answer.registers, known.through_pointer || answer.through_pointer};
    if (merged == std::exchange(known, merged)) return;
    for (const Reference& reference : map_.references_to(function, function + 1)) {
      open_user(reference);
      if (reference.kind != Reference::Kind::kPointer) continue;
      for (const Reference& use : map_.references_to(reference.from, reference.from + 1)) open_user(use);
    }
  }

  void open_user(const Reference& reference) {
    if (const Function* user = map_.function_at(reference.from)) open_.insert(user->start);
  }

  const CodeMap& map_;
  CpuFacts facts_;
  std::set<Address> open_;
  std::set<Address> storing_;
  std::map<Address, bool> pointer_is_known_;
};

}  // namespace

bool Ranges::add(Address start, Address end) {
  auto range = ends_.upper_bound(start);
  if (range != ends_.begin() && std::prev(range)->second >= start) --range;
  if (end <= start || (range != ends_.end() && range->first <= start && range->second >= end)) return false;
  for (; range != ends_.end() && range->first <= end; range = ends_.erase(range)) {
    start = std::min(start, range->first);
    end = std::max(end, range->second);
  }
  ends_.emplace(start, end);
  return true;
}

bool Ranges::overlaps(Address start, Address end) const {
  const auto after = ends_.lower_bound(end);
  return after != ends_.begin() && std::prev(after)->second > start;
}

CpuFacts find_cpu_facts(const CodeMap& map) { return FactFinder(map).find(); }

}  // namespace bld::isa
