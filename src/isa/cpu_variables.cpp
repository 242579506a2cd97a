#include "isa/cpu_variables.hpp"

#include <cstring>

namespace bld::isa {

CpuVariables::CpuVariables(const CodeMap& map, const CpuFacts& facts, const ModelCpu& cpu) : map_(map), cpu_(cpu) {
  // The widest store that may reach into a variable from below.
  constexpr Address kWidestStore = 64;
  for (const auto& [start, end] : facts.variables.all()) {
    extents_.add(start, end);
    const Address first = std::min(extent_of(start).first, start - std::min(start, kWidestStore));
    for (const Reference& reference : map.references_to(first, std::max(end, extent_of(end - 1).second))) {
      const Function* user = map.function_at(reference.from);
      if (user == nullptr && reference.from != reference.to) exposed_.insert(reference.to);
      if (user != nullptr && (reference.kind == Reference::Kind::kMemory || reference.to >= extent_of(start).first))
        users_.insert(user->start);
    }
  }
}

// Without a symbol, a variable is taken to begin at the nearest place whose address is taken.
std::pair<Address, Address> CpuVariables::extent_of(Address at) const {
  constexpr Address kWidestVariable = 512;
  if (const auto* symbol = map_.code().symbol_at(at); symbol != nullptr && symbol->size != 0)
    return {symbol->address, symbol->address + symbol->size};
  const Code::Region* region = map_.code().region_at(at);
  Address start = at;
  for (const Reference& reference : map_.references_to(
           std::max(at - std::min(at, kWidestVariable), region != nullptr ? region->start : 0), at + 1)) {
    // The C runtime names the start of a section, and has a pointer to itself.
    const bool is_mark =
        reference.from == reference.to || (region != nullptr && region->bytes.empty() && reference.to == region->start);
    if (reference.kind != Reference::Kind::kMemory && !is_mark) start = reference.to;
  }
  return {start, at + 1};
}

Value CpuVariables::first_content(Address at, unsigned size) const {
  const Code::Region* region = map_.code().region_at(at);
  if (region == nullptr) {
    // An object that is not linked yet gets this word from libgcc.
    constexpr Address kFeatureWord = 12;
    const auto* symbol = map_.code().symbol_at(at - at % 16);
    const Address offset = at % 16 - kFeatureWord;
    if (symbol == nullptr || symbol->name != "__cpu_model" || offset > 4 || offset + size > 4)
      return Value::unknown(Trust::kLoose);
    return cpu_.libgcc_features().part(static_cast<unsigned>(offset) * 8, size * 8);
  }
  Value value = Value::of(0, Trust::kDefault);
  if (const Address pointer = map_.code().pointer_at(at); pointer != 0) return Value::unknown(Trust::kLoose);
  if (at - region->start + size <= region->bytes.size())
    std::memcpy(&value.bits, region->bytes.data() + (at - region->start), size);
  return value;
}

std::vector<Value> CpuVariables::contents(Address at, unsigned size, Address constructor) const {
  std::vector<Value> all;
  bool in_pieces = false;
  bool by_constructor = constructor != 0;
  const Value first = first_content(at, size).part(0, size * 8);
  for (const Store& store : stores_) {
    by_constructor |= store.overlaps(at, size) && store.constructor != 0;
    if (!store.overlaps(at, size) || (constructor != 0 && store.constructor == constructor)) continue;
    in_pieces |= store.at > at || store.at + store.size < at + size;
    PathState memory{.cells = {{at, size, first}}};
    for (Address byte = std::max(at, store.at); byte < std::min(at + size, store.at + store.size); ++byte) {
      memory.write({byte, 1, store.value.part(static_cast<unsigned>(byte - store.at) * 8, 8)}, [](const auto&) {});
    }
    Value value = memory.read(at, size);
    value.trust = store.value.trust;
    add_unique(all, value);
  }
  std::ranges::stable_sort(all, std::greater(), &Value::is_certain);
  all.push_back(first);
  if (constructor != 0 && all.size() == 1) all[0].trust = std::max(first.trust, Trust::kImplied);

  const auto* symbol = map_.code().symbol_at(at);
  const auto has_it = [extent = extent_of(at)](const std::set<Address>& places) {
    return places.lower_bound(extent.first) != places.lower_bound(extent.second);
  };
  // What a constructor detects, as libgcc's does, is there to be read.
  if ((symbol != nullptr && symbol->exported) || has_it(exposed_) || (!by_constructor && has_it(left_over_))) {
    all.push_back(Value::unknown(Trust::kLoose).part(0, size * 8));
  }
  constexpr size_t kMostContents = 4;
  while (all.size() > (in_pieces ? 1 : kMostContents)) {
    all[all.size() - 2] = all[all.size() - 2].merged(all.back());
    all.pop_back();
  }
  return all;
}

void CpuVariables::add(const PathState::Cell& written, Address constructor) {
  constexpr std::ptrdiff_t kMostStores = 8;
  if (!holds(written.at, written.size)) return;
  Value value = written.value;
  // What is stored without a look at the CPU is a default, or the user's choice.
  value.trust = value.is_certain() ? Trust::kExact : std::max(value.trust, Trust::kDefault);
  value.origin = 0;
  value.age = Age::kFresh;
  const auto same_place = [&](const Store& store) {
    return store.constructor == constructor && store.at == written.at && store.size == written.size;
  };
  // Beyond that many, a new value keeps only the bits that it shares with all earlier ones.
  const bool is_crowded = std::ranges::count_if(stores_, same_place) >= kMostStores;
  for (const Store& store : stores_) {
    if (is_crowded && same_place(store)) value = value.merged(store.value);
  }
  if (std::ranges::none_of(stores_, [&](const auto& store) { return same_place(store) && store.value == value; })) {
    stores_.push_back({{written.at, written.size, value}, constructor});
  }
}

void CpuVariables::expose(Address address, bool by_chance) {
  const auto* region = map_.code().region_at(address);
  if (region != nullptr && region->kind == Code::Region::Kind::kVariable)
    (by_chance ? left_over_ : exposed_).insert(address);
}

}  // namespace bld::isa
