#include "isa/cpu_facts.hpp"

#include "isa/body.hpp"

namespace bld::isa {
namespace {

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

CpuFacts find_cpu_sources(const CodeMap& map) {
  CpuFacts facts;
  for (const Function& function : map.functions()) {
    if (function.queries_cpu && (function.bounded || read_body(map, function).plausible))
      facts.answers.insert(function.start);
  }
  for (const auto& symbol : map.code().symbols) {
    if (!names_cpu_facts(symbol) || map.references_to(symbol.address, symbol.address + 16).empty()) continue;
    facts.imported = true;
    if (symbol.name == "__cpu_model") facts.variables.add(symbol.address, symbol.address + 16);
  }
  return facts;
}

}  // namespace bld::isa
