#include "isa/scan.hpp"

#include "isa/exposure.hpp"
#include "isa/extensions.hpp"

namespace bld::isa {
namespace {

Verdict verdict_of(Guard guard) {
  switch (guard) {
    case Guard::kUntracedBranch:
      return Verdict::kUntracedBranch;
    case Guard::kTable:
      return Verdict::kTable;
    case Guard::kCpuCheck:
      return Verdict::kCpuCheck;
    case Guard::kIfunc:
      return Verdict::kIfunc;
    case Guard::kNone:
      break;
  }
  return Verdict::kUnused;
}

class Scanner {
 public:
  Scanner(const CodeMap& map, Features allowed) : map_(map), guards_(map), allowed_(allowed) {}

  std::vector<Excess> scan() {
    std::vector<Excess> excesses;
    std::vector<Address> unguarded;
    for (const Function& function : map_.functions()) {
      if ((function.needs & ~allowed_) == 0) continue;
      excesses.push_back(read(function));
      if (excesses.back().fails()) unguarded.push_back(function.start);
    }
    const std::map<Address, Exposure> exposure = find_exposure(map_, guards_, unguarded);
    for (Excess& excess : excesses) {
      if (excess.fails()) weigh(excess, exposure.at(excess.function));
      const bool checked = excess.verdict == Verdict::kCpuCheck || excess.verdict == Verdict::kUntracedBranch;
      if (checked && (excess.needs & leaf7_extensions()) != 0 && !guards_.facts().asks_leaf7) {
        excess.verdict = Verdict::kWrongCheck;
      }
    }
    if (is_bare()) {
      for (Excess& excess : excesses) excess.in_bare_code = !map_.function_at(excess.function)->bounded;
    }
    return excesses;
  }

 private:
  // Go has tables of its own, and a verdict of its own.
  bool is_bare() const {
    Address bounded = 0;
    Address rest = 0;
    for (const Function& function : map_.functions())
      (function.bounded ? bounded : rest) += function.end - function.start;
    return rest > bounded && map_.code().go_level.empty() && !map_.code().has_symbol_table;
  }

  // By what the function itself shows.
  Excess read(const Function& function) {
    const Body& body = guards_.body(function);
    Excess open{Verdict::kUnguarded, function.start};
    Excess guarded{Verdict::kCpuCheck, function.start, function.start};
    if (is_data(function, body)) return {Verdict::kData, function.start};
    for (size_t i = 0; i < body.steps.size(); ++i) {
      if ((body.steps[i].instruction.needs & ~allowed_) == 0) continue;
      count(guards_.of_step(function, i) == Guard::kNone ? open : guarded, function, body.steps[i]);
    }
    if (is_go_assembly(function)) open.verdict = Verdict::kGoAssembly;
    if (open.count != 0) return open;
    return guarded.count != 0 ? guarded : Excess{Verdict::kData, function.start};
  }

  void count(Excess& excess, const Function& function, const Body::Step& step) const {
    const Features needs = step.instruction.needs & ~allowed_;
    if (excess.count++ == 0 || ((needs & ~excess.needs) != 0 && level_rank(needs) > level_rank(excess.example_needs))) {
      excess.example = map_.decoder().text(map_.bytes(function).substr(step.address - function.start), step.address);
      excess.example_needs = needs;
    }
    excess.needs |= needs;
  }

  // Go's compiler stays within the level that the file records, and Go's assembly is chosen in ways that leave no trace
  // in the code. What has an unwind entry came from a C compiler.
  bool is_go_assembly(const Function& function) const {
    const std::string& recorded = map_.code().go_level;
    const Level* level = find_level(recorded == "v1" ? "x86-64" : "x86-64-" + recorded);
    return !function.unwinds && level != nullptr && level->runs_on(allowed_);
  }

  bool is_declared(const Function& function) const {
    const auto* symbol = map_.code().symbol_at(function.start);
    return function.bounded || (symbol != nullptr && symbol->kind == Code::Symbol::Kind::kFunction);
  }

  bool is_data(const Function& function, const Body& body) const {
    if (is_declared(function)) return false;
    const auto* symbol = map_.code().symbol_at(function.start);
    if (!body.plausible || (symbol != nullptr && symbol->kind == Code::Symbol::Kind::kData)) return true;
    const auto references = map_.references_to(function.start, function.end);
    if (std::ranges::any_of(references, [](auto& r) { return r.transfers(); })) return false;
    const bool leaves = std::ranges::any_of(body.steps, [](auto& step) { return !step.instruction.falls_through(); });
    const bool known = !references.empty() || contains(map_.code().entries, function.start) ||
                       (symbol != nullptr && symbol->global) || !map_.code().has_sections;
    return !leaves || !known;
  }

  // Compiled code has unwind entries all round or not at all. So where code with them takes the address of bytes
  // without, and nothing calls those, they are assembly or data.
  bool may_be_data(const Function& function) const {
    if (is_declared(function) || contains(map_.code().entries, function.start)) return false;
    const auto references = map_.references_to(function.start, function.end);
    return !references.empty() && std::ranges::all_of(references, [&](const Reference& reference) {
      const Function* user = map_.function_at(reference.from);
      return !reference.transfers() && user != nullptr && user->unwinds && !contains(map_.code().entries, user->start);
    });
  }

  // By how it is reached.
  void weigh(Excess& excess, const Exposure& exposure) const {
    if (exposure.entry == 0 && (exposure.guard != Guard::kNone || guards_.checks_cpu())) {
      const Function* guard = map_.function_at(exposure.guarded_at);
      excess.verdict = verdict_of(exposure.guard);
      excess.via = guard != nullptr ? guard->start : exposure.guarded_at;
      return;
    }
    excess.via = exposure.entry;
    if (may_be_data(*map_.function_at(excess.function))) excess.verdict = Verdict::kMaybeData;
  }

  const CodeMap& map_;
  Guards guards_;
  const Features allowed_;
};

}  // namespace

std::vector<Excess> scan_code(const Code& code, Features allowed, Decoder& decoder) {
  CodeMap map(code, decoder);
  const auto& functions = map.functions();
  if (std::ranges::none_of(functions, [&](auto& f) { return (f.needs & ~allowed) != 0; })) return {};
  map.index_references();
  return Scanner(map, allowed).scan();
}

}  // namespace bld::isa
