#include "isa/scan.hpp"

#include "isa/exposure.hpp"
#include "isa/extensions.hpp"

namespace bld::isa {
namespace {

Verdict verdict_of(Guard guard) {
  switch (guard) {
    case Guard::kUntracedBranch:
      return Verdict::kUntracedBranch;
    case Guard::kNamed:
      return Verdict::kNamed;
    case Guard::kTable:
      return Verdict::kTable;
    case Guard::kVectorAbi:
      return Verdict::kVectorAbi;
    case Guard::kUnfollowedCheck:
    case Guard::kCpuCheck:
      return Verdict::kCpuCheck;
    case Guard::kUnfollowedIfunc:
    case Guard::kIfunc:
      return Verdict::kIfunc;
    case Guard::kNone:
      break;
  }
  return Verdict::kUnused;
}

class Scanner {
 public:
  // `candidates` are the functions and imports to look at, with all that each may need.
  Scanner(const CodeMap& map, Features allowed, std::map<Address, Features> candidates)
      : map_(map), studies_(map), allowed_(allowed), candidates_(std::move(candidates)) {}

  // What is safe on the oldest CPU is tried on the later ones too.
  Scan scan() {
    std::map<Address, Excess> found;
    Scan scan;
    for (const ModelCpu& cpu : cpus_with(allowed_)) {
      // With nothing left to spend, a further CPU could only take proofs away.
      const bool has_proofs = std::ranges::any_of(
          found, [](const auto& entry) { return entry.second.proved && entry.second.verdict != Verdict::kData; });
      if (!cpu.name.empty() && !has_proofs && !studies_.afford(0)) break;
      std::erase_if(candidates_, [&](const auto& candidate) {
        const auto known = found.find(candidate.first);
        return known != found.end() && (known->second.fails() || known->second.verdict == Verdict::kData);
      });
      for (const Excess& excess : scan_on(cpu, scan.exports)) {
        const auto [known, is_new] = found.try_emplace(excess.function, excess);
        if (excess.fails() || (known->second.proved && !excess.proved)) known->second = excess;
      }
    }
    const bool bare = is_bare();
    for (auto& [start, excess] : found) {
      const Function* function = map_.function_at(start);
      excess.in_bare_code = bare && function != nullptr && !function->bounded;
      if (excess.in_bare_code && excess.verdict == Verdict::kData) excess.proved = false;
      scan.excesses.push_back(std::move(excess));
    }
    return scan;
  }

 private:
  std::vector<Excess> scan_on(const ModelCpu& cpu, HighSymbols& exports) {
    const auto is_too_high = [&](const auto& candidate) { return (candidate.second & ~cpu.features) != 0; };
    if (std::ranges::none_of(candidates_, is_too_high)) return {};
    Guards guards(studies_, cpu);
    std::vector<Excess> excesses;
    std::map<Address, Features> unguarded;
    for (const auto& candidate : candidates_) {
      if (!is_too_high(candidate)) continue;
      const auto& [start, needs] = candidate;
      const Function* function = map_.function_at(start);
      const Excess& excess = excesses.emplace_back(
          function != nullptr ? read(*function, guards)
                              : Excess{.function = start, .needs = needs, .count = 1, .example_needs = needs});
      if (excess.fails()) unguarded[start] = excess.needs;
    }
    const Exposures exposures = find_exposure(guards, unguarded);
    for (Excess& excess : excesses) {
      if (excess.fails()) weigh(excess, exposures.of_functions.at(excess.function), guards.has_lost_track());
      if (excess.fails() && !cpu.name.empty()) {
        excess.verdict = Verdict::kWrongCheck;
        excess.cpu = cpu.name;
      }
    }
    for (const Code::Symbol& symbol : map_.code().symbols) {
      const auto high = symbol.exported ? exposures.exports.find(symbol.address) : exposures.exports.end();
      if (high != exposures.exports.end()) exports[std::string(symbol.name)] |= high->second;
    }
    return excesses;
  }

  // Go has tables of its own, and a verdict of its own.
  bool is_bare() const {
    Address bounded = 0;
    Address rest = 0;
    for (const Function& function : map_.functions())
      (function.bounded ? bounded : rest) += function.end - function.start;
    return rest > bounded && map_.code().go_level.empty() && !map_.code().has_symbol_table;
  }

  // By what the function itself shows.
  Excess read(const Function& function, Guards& guards) {
    const Body& body = studies_.of(function).body;
    Excess open{Verdict::kUnguarded, function.start};
    Excess guarded{.verdict = Verdict::kCpuCheck, .function = function.start, .via = function.start, .proved = true};
    Excess data{.verdict = Verdict::kData, .function = function.start, .proved = true};
    if (is_data(function, body)) return data;
    bool decided = true;
    for (size_t i = 0; i < body.steps.size(); ++i) {
      if ((body.steps[i].instruction.needs & ~guards.cpu().features) == 0) continue;
      const Way way = guards.of_step(function, i);
      count(way.guard == Guard::kNone ? open : guarded, function, body.steps[i]);
      guarded.proved &= way.guard == Guard::kNone || way.guard >= Guard::kVectorAbi;
      open.always |= way.always;
      decided &= way.guard != Guard::kNone || way.decided;
    }
    if (decided) open.verdict = Verdict::kWrongCheck;
    if (is_go_assembly(function)) open.verdict = Verdict::kGoAssembly;
    if (open.count != 0) return open;
    return guarded.count != 0 ? guarded : data;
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
  void weigh(Excess& excess, const Exposure& exposure, bool lost_track) const {
    if (exposure.entry == 0 &&
        (exposure.guard != Guard::kNone || studies_.checks_cpu() || map_.function_at(excess.function) == nullptr)) {
      const Function* guard = map_.function_at(exposure.guarded_at);
      excess.verdict = verdict_of(exposure.guard);
      excess.proved = exposure.guard >= Guard::kVectorAbi && !exposure.has_unseen_way;
      excess.always = false;
      excess.via = guard != nullptr ? guard->start : exposure.guarded_at;
      return;
    }
    excess.via = exposure.entry;
    const Function* function = map_.function_at(excess.function);
    excess.always = (excess.always || function == nullptr) && exposure.unasked && exposure.choices == 0;
    if (exposure.decided) excess.verdict = Verdict::kWrongCheck;
    // On a way with several turns, any may follow a flag that we have lost sight of.
    if (lost_track && exposure.choices >= 2) excess.verdict = Verdict::kUntracedBranch;
    if (function != nullptr && may_be_data(*function)) excess.verdict = Verdict::kMaybeData;
  }

  const CodeMap& map_;
  Studies studies_;
  const Features allowed_;
  std::map<Address, Features> candidates_;
};

}  // namespace

Scan scan_code(const Code& code, Features allowed, Decoder& decoder, const HighSymbols& imports) {
  CodeMap map(code, decoder);
  std::map<Address, Features> candidates;
  for (const Function& function : map.functions()) {
    if ((function.needs & ~allowed) != 0) candidates[function.start] = function.needs;
  }
  for (const Code::Symbol& symbol : code.symbols) {
    const auto high = symbol.kind == Code::Symbol::Kind::kImport ? imports.find(symbol.name) : imports.end();
    if (high != imports.end()) candidates[symbol.address] = high->second;
  }
  if (candidates.empty()) return {};
  map.index_references();
  return Scanner(map, allowed, std::move(candidates)).scan();
}

}  // namespace bld::isa
