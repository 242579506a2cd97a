#include "isa/scan.hpp"

#include "isa/exposure.hpp"
#include "isa/extensions.hpp"
#include "isa/instruction_set.hpp"

namespace bld::isa {
namespace {

Verdict verdict_of(Guard guard) {
  constexpr std::array kVerdicts{Verdict::kUnused, Verdict::kVectorAbi, Verdict::kCpuCheck, Verdict::kIfunc};
  return kVerdicts.at(static_cast<size_t>(guard));
}

class Scanner {
 public:
  // `candidates` are the functions and imports to look at, with all that each may need.
  Scanner(const CodeMap& map, Features allowed, OtherMeans means, std::map<Address, Needs> candidates)
      : map_(map), studies_(map, means), allowed_(allowed), candidates_(std::move(candidates)) {}

  // What is safe on the oldest CPU is tried on the later ones too.
  Scan scan() {
    std::map<Address, Excess> found;
    Scan scan;
    learn_cpu_facts(studies_, {"", allowed_});
    for (const ModelCpu& cpu : cpus_with(allowed_)) {
      // Once the file is open, a further CPU can only get it refused, and a rare one never does.
      if (std::ranges::all_of(found, [](const auto& entry) { return entry.second.proved; })) {
        studies_.renew_budget();
      } else if (cpu.rare || !studies_.afford(0)) {
        break;
      }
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
      // A check for AVX has its xgetbv, and one that is safe is no news.
      if (!excess.proved || excess.needs != feature::kXSAVE) scan.excesses.push_back(std::move(excess));
    }
    return scan;
  }

 private:
  std::vector<Excess> scan_on(const ModelCpu& cpu, HighSymbols& exports) {
    const auto is_too_high = [&](const auto& candidate) { return (candidate.second.possible & ~cpu.features) != 0; };
    if (std::ranges::none_of(candidates_, is_too_high)) return {};
    // No level demands rdtscp, yet only the very oldest CPUs and some virtual ones lack it.
    const Features fatal = cpu.rare ? 0 : ~cpu.features & ~enabled_by_flag("rdtscp");
    Guards guards(studies_, cpu);
    std::vector<Excess> excesses;
    std::map<Address, Needs> unguarded;
    for (const auto& candidate : candidates_) {
      if (!is_too_high(candidate)) continue;
      const auto& [start, needs] = candidate;
      const Function* function = map_.function_at(start);
      const bool is_sure = (needs.sure & ~cpu.features) != 0;
      const Excess import{.function = start,
                          .needs = needs.possible,
                          .count = 1,
                          .example_needs = is_sure ? needs.sure : needs.possible,
                          .sure = is_sure,
                          .always = is_sure};
      const Excess& excess = excesses.emplace_back(function != nullptr ? read(*function, guards) : import);
      if (excess.fails()) unguarded[start] = {excess.needs, excess.sure ? excess.needs & fatal : 0};
    }
    const Exposures exposures = find_exposure(guards, unguarded);
    for (Excess& excess : excesses) {
      if (excess.fails()) weigh(excess, exposures.of_functions.at(excess.function));
      if (!excess.proved) excess.cpu = cpu.name;
      if (!excess.fails()) continue;
      if (!cpu.name.empty()) excess.verdict = Verdict::kWrongCheck;
      if ((excess.needs & fatal) == 0) excess.verdict = Verdict::kRareCpu;
    }
    for (const Code::Symbol& symbol : map_.code().symbols) {
      const auto high = symbol.exported ? exposures.exports.find(symbol.address) : exposures.exports.end();
      if (high != exposures.exports.end()) exports[std::string(symbol.name)].add(high->second);
    }
    return excesses;
  }

  // Go has tables of its own.
  bool is_bare() const {
    Address bounded = 0;
    Address rest = 0;
    for (const Function& function : map_.functions())
      (function.bounded ? bounded : rest) += function.end - function.start;
    return rest > bounded && !map_.code().is_go && !map_.code().has_symbol_table;
  }

  // By what the function itself shows.
  Excess read(const Function& function, Guards& guards) {
    const Body& body = studies_.of(function).body;
    Excess open{Verdict::kUnguarded, function.start};
    Excess guarded{.verdict = Verdict::kCpuCheck, .function = function.start, .via = function.start, .proved = true};
    Excess data{.verdict = Verdict::kData, .function = function.start, .proved = true};
    if (is_data(function, body)) return data;
    bool decided = true;
    bool knows_cpu = guards.knows_cpu(function);
    for (size_t i = 0; i < body.steps.size(); ++i) {
      if ((body.steps[i].instruction.needs & ~guards.cpu().features) == 0) {
        knows_cpu |= studies_.may_know_cpu() && reads_variable(body.steps[i]);
        continue;
      }
      const Way way = guards.of_step(function, i);
      count(way.guard == Guard::kNone ? open : guarded, function, body.steps[i]);
      open.always |= way.always;
      decided &= way.guard != Guard::kNone || way.decided;
    }
    // A compiler gives a whole function its instructions. Only one that may know the CPU branches around some of them.
    open.sure = open.always || !knows_cpu;
    if (decided) open.verdict = Verdict::kWrongCheck;
    if (open.count != 0) return open;
    return guarded.count != 0 ? guarded : data;
  }

  bool reads_variable(const Body::Step& step) const {
    const Code::Region* region = map_.code().region_at(map_.reference_of(step.instruction, step.address).to);
    return step.instruction.operand == Instruction::Operand::kMemory && region != nullptr &&
           region->kind == Code::Region::Kind::kVariable;
  }

  void count(Excess& excess, const Function& function, const Body::Step& step) const {
    const Features needs = step.instruction.needs & ~allowed_;
    if (excess.count++ == 0 || ((needs & ~excess.needs) != 0 &&
                                level_rank(kLevels[0], needs) > level_rank(kLevels[0], excess.example_needs))) {
      excess.example = map_.decoder().text(map_.bytes(function).substr(step.address - function.start), step.address);
      excess.example_needs = needs;
    }
    excess.needs |= needs;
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
    excess.always &= exposure.certainty == Certainty::kAlways;
    if (exposure.certainty == Certainty::kNoWay) {
      const Function* guard = map_.function_at(exposure.guarded_at);
      excess.verdict = verdict_of(exposure.guard);
      excess.proved = exposure.guard != Guard::kNone && !exposure.has_unseen_way;
      if (!excess.proved) excess.verdict = Verdict::kUnused;
      excess.via = guard != nullptr ? guard->start : exposure.guarded_at;
      return;
    }
    excess.via = exposure.entry;
    if (exposure.decided) excess.verdict = Verdict::kWrongCheck;
    const Certainty enough = excess.verdict == Verdict::kWrongCheck ? Certainty::kIfDecided : Certainty::kSure;
    if (!excess.sure || exposure.certainty < enough) excess.verdict = Verdict::kUndecided;
    const Function* function = map_.function_at(excess.function);
    if (function != nullptr && may_be_data(*function)) excess.verdict = Verdict::kMaybeData;
  }

  const CodeMap& map_;
  Studies studies_;
  const Features allowed_;
  std::map<Address, Needs> candidates_;
};

}  // namespace

Scan scan_x86_code(const Code& code, Features allowed, Decoder& decoder, OtherMeans means, const HighSymbols& imports) {
  CodeMap map(code, decoder);
  std::map<Address, Needs> candidates;
  std::vector<Excess> counting;
  for (const Function& function : map.functions()) {
    if ((function.needs & ~allowed) != 0) {
      candidates[function.start] = {function.needs};
    } else if (function.counts_zeros && (allowed & feature::kBMI1) == 0) {
      counting.push_back({.verdict = Verdict::kCountsZeros,
                          .function = function.start,
                          .needs = feature::kBMI1,
                          .count = 1,
                          .example = "tzcnt",
                          .example_needs = feature::kBMI1});
    }
  }
  for (const Code::Symbol& symbol : code.symbols) {
    const auto high = symbol.kind == Code::Symbol::Kind::kImport ? imports.find(symbol.name) : imports.end();
    if (high != imports.end()) candidates[symbol.address] = high->second;
  }
  if (candidates.empty()) return {.counting = std::move(counting)};
  map.index_references();
  Scan scan = Scanner(map, allowed, means, std::move(candidates)).scan();
  scan.counting = std::move(counting);
  return scan;
}

}  // namespace bld::isa
