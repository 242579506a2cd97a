#include "isa/exposure.hpp"

#include <deque>

namespace bld::isa {
namespace {

// As with -fvisibility=hidden. Whoever links such an archive calls hidden functions, so hiding marks none as internal.
bool hides_everything(const Code& code) {
  return std::ranges::none_of(code.symbols, [](const Code::Symbol& symbol) {
    return symbol.exported && !symbol.weak && symbol.kind == Code::Symbol::Kind::kFunction;
  });
}

// The functions and tables from which an unguarded way leads to any of the given functions.
class Ancestry {
 public:
  Ancestry(const CodeMap& map, Guards& guards) : map_(map), code_(map.code()), guards_(guards) {}

  void add(Address function) {
    node_at(function);
    while (!open_.empty()) {
      const Address start = open_.back();
      open_.pop_back();
      add_users(start);
    }
  }

  void judge() {
    // Weak guards first, so that a function is reported with the weakest that it relies on.
    for (const Guard guard : {Guard::kUntracedBranch, Guard::kTable, Guard::kCpuCheck, Guard::kIfunc}) {
      for (auto& [start, node] : nodes_) {
        if (node.own_guard == guard) spread_guard(start, guard, node.own_guard_at);
      }
    }
    std::deque<Address> open;
    for (auto& [start, node] : nodes_) {
      if (!is_entry(start, node)) continue;
      node.exposure.entry = start;
      open.push_back(start);
    }
    for (; !open.empty(); open.pop_front()) {
      const Node& node = nodes_.at(open.front());
      for (const Edge& edge : node.uses) {
        Address& entry = nodes_.at(edge.node).exposure.entry;
        if (entry != 0) continue;
        entry = node.exposure.entry;
        open.push_back(edge.node);
      }
    }
  }

  const Exposure& exposure(Address function) const { return nodes_.at(function).exposure; }

 private:
  struct Edge {
    Address node;
    bool returns;  // a jump back from a function's cold part, which says nothing about how the function is entered
  };

  struct Node {
    Address end = 0;
    std::vector<Edge> uses;
    bool used = false;
    Guard own_guard = Guard::kNone;
    Address own_guard_at = 0;
    Exposure exposure;
  };

  // A table without a symbol is taken to begin at the nearest address that something refers to.
  Address node_at(Address address) {
    Address start = address;
    Address end = address + 1;
    const auto* region = code_.region_at(address);
    if (const Function* function = map_.function_at(address)) {
      start = function->start;
      end = function->end;
    } else if (const auto* symbol = code_.symbol_at(address); symbol != nullptr && symbol->size != 0) {
      start = symbol->address;
      end = start + symbol->size;
    } else if (const Address known = region == nullptr ? 0 : map_.last_referenced(region->start, address); known != 0) {
      start = known;
      end = known + 1;
    }
    if (nodes_.emplace(start, Node{.end = end}).second) open_.push_back(start);
    return start;
  }

  void add_users(Address start) {
    Node& node = nodes_.at(start);
    const bool is_function = map_.function_at(start) != nullptr;
    for (const Reference& reference : map_.references_to(start, node.end)) {
      if (reference.from >= start && reference.from < node.end) continue;
      // Code is not entered by reading it, nor through the jump tables that point into it.
      const bool inside = is_function && reference.to != start && !is_named(reference.to);
      if (is_function && !reference.transfers() && (inside || reference.kind == Reference::Kind::kMemory)) continue;
      const std::optional<Guard> guard = guards_.of_reference(reference);
      if (!guard) continue;
      node.used = true;
      const bool returns = inside && reference.kind == Reference::Kind::kJump;
      if (*guard == Guard::kNone) {
        nodes_.at(node_at(reference.from)).uses.push_back({start, returns});
      } else if (!returns && (node.own_guard == Guard::kNone || *guard < node.own_guard)) {
        node.own_guard = *guard;
        node.own_guard_at = reference.from;
      }
    }
  }

  bool is_named(Address address) const {
    const auto* symbol = code_.symbol_at(address);
    return symbol != nullptr && symbol->address == address && symbol->kind == Code::Symbol::Kind::kFunction;
  }

  void spread_guard(Address from, Guard guard, Address at) {
    for (std::vector<Address> open{from}; !open.empty();) {
      Node& node = nodes_.at(open.back());
      open.pop_back();
      if (node.exposure.guard != Guard::kNone) continue;
      node.exposure.guard = guard;
      node.exposure.guarded_at = at;
      for (const Edge& edge : node.uses) {
        if (!edge.returns) open.push_back(edge.node);
      }
    }
  }

  // An exported function that the file itself uses behind a guard is taken for a part of the dispatch that nobody hid.
  bool is_entry(Address start, const Node& node) const {
    const auto* region = code_.region_at(start);
    if (region != nullptr && region->kind == Code::Region::Kind::kStartup) return true;
    if (contains(code_.entries, start)) return true;
    if (node.exposure.guard != Guard::kNone) return false;
    auto symbol = std::partition_point(code_.symbols.begin(), code_.symbols.end(),
                                       [&](auto& candidate) { return candidate.address < start; });
    for (; symbol != code_.symbols.end() && symbol->address < node.end; ++symbol) {
      if (symbol->exported || (symbol->global && !node.used && globals_are_open_)) return true;
    }
    return false;
  }

  const CodeMap& map_;
  const Code& code_;
  Guards& guards_;
  const bool globals_are_open_ = !code_.archive || hides_everything(code_);
  std::map<Address, Node> nodes_;
  std::vector<Address> open_;
};

}  // namespace

std::map<Address, Exposure> find_exposure(const CodeMap& map, Guards& guards, const std::vector<Address>& functions) {
  Ancestry ancestry(map, guards);
  for (const Address function : functions) ancestry.add(function);
  ancestry.judge();
  std::map<Address, Exposure> result;
  for (const Address function : functions) result[function] = ancestry.exposure(function);
  return result;
}

}  // namespace bld::isa
