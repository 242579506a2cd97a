#include "isa/code_map.hpp"
#include <cstring>

namespace bld::isa {
namespace {

using RegionKind = Code::Region::Kind;

constexpr Address kFunctionAlignment = 16;

const Function* find_function(const std::vector<Function>& functions, Address address) {
  const auto found =
      std::partition_point(functions.begin(), functions.end(), [&](const Function& f) { return f.end <= address; });
  return found != functions.end() && found->start <= address ? &*found : nullptr;
}

void sort_functions(std::vector<Function>& functions) {
  std::ranges::sort(functions, [](const Function& a, const Function& b) { return a.start < b.start; });
}

}  // namespace

CodeMap::CodeMap(const Code& code, Decoder& decoder) : code_(code), decoder_(decoder) {
  for (const auto& region : code.regions) {
    if (region.kind == RegionKind::kStubs || region.kind == RegionKind::kSlots) indirections_.push_back(&region);
  }
  add_bounded_functions();
  for (Function& function : functions_) sweep(function);

  // The rest is code without bounds, data and padding. A first reading tells where functions start in it, and a
  // second one reads from there, in step with the instructions.
  std::vector<Function> rest = gaps();
  const size_t certain = references_.size();
  for (Function& gap : rest) sweep(gap);
  const std::vector<Address> starts = starts_in(rest);
  references_.resize(certain);
  for (const Function& gap : rest) {
    auto next = std::upper_bound(starts.begin(), starts.end(), gap.start);
    for (Address start = gap.start; start < gap.end; start = functions_.back().end) {
      functions_.push_back({start, next != starts.end() && *next < gap.end ? *next++ : gap.end});
      sweep(functions_.back());
    }
  }
  sort_functions(functions_);
}

void CodeMap::add_bounded_functions() {
  std::vector<Function> found;
  const auto add = [&](Address start, Address end, bool unwinds) {
    const auto* region = code_.region_at(start);
    if (region == nullptr || region->kind != RegionKind::kCode || end <= start) return;
    found.push_back({.start = start, .end = std::min(end, region->end), .bounded = true, .unwinds = unwinds});
  };
  for (const auto& frame : code_.frames) add(frame.start, frame.end, true);
  for (const auto& symbol : code_.symbols) {
    if (symbol.kind == Code::Symbol::Kind::kFunction) add(symbol.address, symbol.address + symbol.size, false);
  }
  sort_functions(found);
  for (const Function& function : found) {
    if (functions_.empty() || function.start >= functions_.back().end) functions_.push_back(function);
    functions_.back().end = std::max(functions_.back().end, function.end);
    functions_.back().unwinds |= function.unwinds;
  }
}

std::vector<Function> CodeMap::gaps() const {
  std::vector<Function> gaps;
  const auto add = [&](const Code::Region& region, Address start, Address end) {
    while (start < end) {
      const auto first = decoder_.decode(region.bytes.substr(start - region.start, end - start), start);
      if (first.flow != Instruction::Flow::kPadding && first.flow != Instruction::Flow::kTrap) break;
      // A function may begin with a nop.
      if (start % kFunctionAlignment == 0 && end - start > kFunctionAlignment) break;
      start += first.length;
    }
    if (start < end) gaps.push_back({start, end});
  };
  auto function = functions_.begin();
  for (const auto& region : code_.regions) {
    if (region.kind != RegionKind::kCode) continue;
    Address start = region.start;
    for (; function != functions_.end() && function->start < region.end; start = function++->end) {
      add(region, start, function->start);
    }
    add(region, start, region.end);
  }
  return gaps;
}

std::vector<Address> CodeMap::starts_in(const std::vector<Function>& gaps) const {
  std::vector<Address> starts = code_.entries;
  append(starts, code_.resolvers);
  append(starts, after_padding_);
  for (const auto& symbol : code_.symbols) {
    // Local labels are mostly loops.
    if (symbol.kind == Code::Symbol::Kind::kLabel && !symbol.global) continue;
    append(starts, {symbol.address, symbol.address + symbol.size});
  }
  for (const auto& pointer : code_.pointers) {
    // Others are the cases of a switch, or only look like pointers.
    if (!code_.fixed_addresses || pointer.to % kFunctionAlignment == 0) starts.push_back(pointer.to);
  }
  for (const Reference& reference : references_) {
    if (reference.kind == Reference::Kind::kMemory) continue;
    if (reference.transfers() || !code_.fixed_addresses || reference.to % kFunctionAlignment == 0) {
      starts.push_back(reference.to);
    }
  }
  std::erase_if(starts, [&](Address start) { return find_function(gaps, start) == nullptr; });
  std::ranges::sort(starts);
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  return starts;
}

void CodeMap::sweep(Function& function) {
  using Flow = Instruction::Flow;
  const std::string_view all = bytes(function);
  Flow previous = Flow::kPlain;
  for (size_t at = 0; at < all.size();) {
    const Address address = function.start + at;
    const Instruction instruction = decoder_.decode({all.data() + at, all.size() - at}, address);
    const Flow flow = instruction.flow;
    at += instruction.length;
    function.needs |= instruction.needs;
    function.counts_zeros |= instruction.counts_zeros;
    function.switches |= instruction.switches();
    if (flow == Flow::kCpuQuery) function.queries_cpu = true;
    if (previous == Flow::kTrap && flow != Flow::kTrap && !function.bounded && address % kFunctionAlignment == 0) {
      after_padding_.push_back(address);
    }
    previous = flow;
    const bool stays = instruction.operand == Instruction::Operand::kTarget && flow != Flow::kCall &&
                       instruction.value - function.start < all.size();
    if (stays) continue;
    if (flow == Flow::kReturn || flow == Flow::kJump || flow == Flow::kBranch) function.returns = true;
    if (instruction.operand == Instruction::Operand::kNone) continue;
    if (const Reference reference = reference_of(instruction, address); reference.to != 0) {
      references_.push_back(reference);
    }
    if (const Address stored = stored_constant(all.substr(at - instruction.length, instruction.length)); stored != 0) {
      references_.push_back({stored, address, Reference::Kind::kAddress});
    }
  }
}

// `mov qword [rip + PLACE], FUNCTION` names two addresses, of which an Instruction holds the first.
Address CodeMap::stored_constant(std::string_view bytes) const {
  std::uint32_t constant = 0;
  if (!code_.fixed_addresses || !bytes.starts_with("\x48\xc7\x05") || bytes.size() != 11) return 0;
  std::memcpy(&constant, bytes.data() + 7, sizeof constant);
  return code_.region_at(constant) != nullptr ? constant : 0;
}

Reference CodeMap::reference_of(const Instruction& instruction, Address from) const {
  using Kind = Reference::Kind;
  using Operand = Instruction::Operand;
  Reference reference{instruction.value, from, Kind::kAddress};
  const Kind transfer = instruction.flow == Instruction::Flow::kCall ? Kind::kCall : Kind::kJump;
  if (instruction.operand == Operand::kTarget) reference.kind = transfer;
  if (instruction.operand == Operand::kMemory) reference.kind = Kind::kMemory;
  if (instruction.operand == Operand::kConstant && (!code_.fixed_addresses || !code_.region_at(reference.to)))
    return {};
  for (const auto* region : indirections_) {
    if (reference.to < region->start || reference.to >= region->end) continue;
    if (region->kind == RegionKind::kStubs) return {behind_stub(*region, reference.to), from, reference.kind};
    return {code_.pointer_at(reference.to), from,
            instruction.flow == Instruction::Flow::kPlain ? Kind::kAddress : transfer};
  }
  return reference;
}

// A stub jumps through a slot, perhaps after an endbr64.
Address CodeMap::behind_stub(const Code::Region& stubs, Address address) const {
  for (int i = 0; i < 3 && address < stubs.end; ++i) {
    const Instruction instruction = decoder_.decode(stubs.bytes.substr(address - stubs.start), address);
    if (instruction.operand == Instruction::Operand::kMemory) return code_.pointer_at(instruction.value);
    address += instruction.length;
  }
  return 0;
}

const Function* CodeMap::function_at(Address address) const { return find_function(functions_, address); }

std::string_view CodeMap::bytes(const Function& function) const {
  const auto* region = code_.region_at(function.start);
  return region->bytes.substr(function.start - region->start, function.end - function.start);
}

void CodeMap::index_references() {
  for (const auto& pointer : code_.pointers) {
    const auto* region = code_.region_at(pointer.at);
    if (region == nullptr || region->kind == RegionKind::kSlots) continue;
    references_.push_back({pointer.to, pointer.at, Reference::Kind::kPointer});
  }
  std::ranges::stable_sort(references_, {}, &Reference::to);
  const auto others = std::ssize(references_);
  append(references_, cases());
  std::ranges::stable_sort(references_.begin() + others, references_.end(), {}, &Reference::to);
  std::ranges::inplace_merge(references_, references_.begin() + others, {}, &Reference::to);
}

// A jump table holds addresses, or distances from its own start. It ends where the next thing that is used begins.
std::vector<Reference> CodeMap::cases() const {
  std::vector<Reference> found;
  for (const Reference& table : references_) {
    const Function* user = table.kind == Reference::Kind::kAddress ? function_at(table.from) : nullptr;
    const auto* region = user != nullptr && user->switches ? code_.region_at(table.to) : nullptr;
    const bool is_absolute = region != nullptr && code_.pointer_at(table.to) != 0;
    std::int32_t distance = 0;
    for (Address at = table.to; region != nullptr && at - region->start + sizeof distance <= region->bytes.size();
         at += is_absolute ? sizeof(Address) : sizeof distance) {
      std::memcpy(&distance, region->bytes.data() + (at - region->start), sizeof distance);
      const Address to = is_absolute ? code_.pointer_at(at) : table.to + static_cast<Address>(distance);
      // A case that cannot occur may point at the function's end.
      if (to == user->end) continue;
      const Function* owner = function_at(to);
      if (owner == nullptr || (at != table.to && !references_to(at, at + 1).empty())) break;
      if (!is_absolute || to != owner->start) found.push_back({to, table.from, Reference::Kind::kCase});
    }
  }
  return found;
}

std::span<const Reference> CodeMap::references_to(Address start, Address end) const {
  const auto first =
      std::partition_point(references_.begin(), references_.end(), [&](auto& r) { return r.to < start; });
  return {first, std::partition_point(first, references_.end(), [&](auto& r) { return r.to < end; })};
}

Address CodeMap::last_referenced(Address floor, Address address) const {
  const auto references = references_to(floor, address + 1);
  return references.empty() ? 0 : references.back().to;
}

}  // namespace bld::isa
