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
  explicit Ancestry(Guards& guards) : map_(guards.studies().map()), code_(map_.code()), guards_(guards) {}

  void add(const std::map<Address, Needs>& functions) {
    for (const auto& function : functions) node_at(function.first);
    for (; !open_.empty(); open_.pop_front()) add_users(open_.front());
  }

  void judge() {
    for (auto& [start, node] : nodes_) {
      if (node.own_guard != Guard::kNone) spread_guard(start, node.own_guard, node.own_guard_at);
    }
    std::deque<Address> open;
    for (auto& [start, node] : nodes_) {
      node.exposure.certainty = certainty_as_entry(start, node);
      if (node.exposure.certainty == Certainty::kNoWay) continue;
      node.exposure.entry = start;
      open.push_back(start);
    }
    for (; !open.empty(); open.pop_front()) {
      const Node& node = nodes_.at(open.front());
      for (const Edge& edge : node.uses) {
        Exposure& next = nodes_.at(edge.node).exposure;
        Certainty certainty = std::min(node.exposure.certainty, bound_of(edge.way));
        if (certainty == Certainty::kIfDecided && edge.way.decided) certainty = Certainty::kSure;
        if (certainty <= next.certainty) continue;
        next.certainty = certainty;
        next.entry = node.exposure.entry;
        next.decided = node.exposure.decided || edge.way.decided;
        open.push_back(edge.node);
      }
    }
    for (auto& [start, node] : nodes_) {
      if (!node.used && node.exposure.entry == 0)
        spread(start, [](Node& next) { return !std::exchange(next.exposure.has_unseen_way, true); });
    }
  }

  std::map<Address, Needs> exports(const std::map<Address, Needs>& functions) {
    std::vector<Address> open;
    for (const auto& [function, needs] : functions) {
      nodes_.at(function).needs = needs;
      open.push_back(function);
    }
    while (!open.empty()) {
      const Node& node = nodes_.at(open.back());
      open.pop_back();
      for (const Edge& user : node.users) {
        const Features sure = bound_of(user.way) >= Certainty::kSure ? node.needs.sure : 0;
        if (nodes_.at(user.node).needs.add({node.needs.possible, sure})) open.push_back(user.node);
      }
    }
    std::map<Address, Needs> found;
    for (const auto& [start, node] : nodes_) {
      const auto* symbol = code_.symbol_at(start);
      if (symbol != nullptr && symbol->exported && symbol->kind == Code::Symbol::Kind::kFunction &&
          !guards_.studies().is_resolver(start))
        found[start] = node.needs;
    }
    return found;
  }

  const Exposure& exposure(Address function) const { return nodes_.at(function).exposure; }

 private:
  struct Edge {
    Address node;
    bool returns;  // a jump back from a function's cold part, which says nothing about how the function is entered
    Way way;
  };

  struct Node {
    Address end = 0;
    std::vector<Edge> uses;
    std::vector<Edge> users;
    Needs needs;
    bool used = false;
    Guard own_guard = Guard::kNone;
    Address own_guard_at = 0;
    Exposure exposure;
  };

  // In a file that cannot know the CPU, no branch and no table protects anything.
  Certainty bound_of(const Way& way) const {
    return way.always ? Certainty::kAlways : guards_.studies().may_know_cpu() ? Certainty::kPossible : Certainty::kSure;
  }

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
    const auto is_inside = [&](const Reference& reference) {
      return is_function && reference.to != start && !is_named(reference.to);
    };
    // Code is not entered by reading it, nor by a pointer into it that no jump table of a switch holds.
    const auto is_idle = [&](const Reference& reference) {
      return (reference.from >= start && reference.from < node.end) ||
             (is_function && !reference.transfers() && reference.kind != Reference::Kind::kCase &&
              (is_inside(reference) || reference.kind == Reference::Kind::kMemory));
    };
    const auto add = [&](const Reference& reference, const Way& way) {
      node.used = true;
      const bool returns = is_inside(reference) && reference.kind == Reference::Kind::kJump;
      if (way.guard == Guard::kNone) {
        const Address user = node_at(reference.from);
        node.users.push_back({user, returns, way});
        nodes_.at(user).uses.push_back({start, returns, way});
      } else if (!returns && node.own_guard == Guard::kNone) {
        node.own_guard = way.guard;
        node.own_guard_at = reference.from;
      }
    };
    for (const Reference& reference : map_.references_to(start, node.end)) {
      if (const auto way = is_idle(reference) ? std::nullopt : guards_.of_reference(reference)) add(reference, *way);
    }
    for (const auto& [reference, way] : guards_.uses_of(start, node.end)) {
      if (!is_idle(reference)) add(reference, way);
    }
    if (is_clone_for_another_cpu(start)) add({start, start}, {Guard::kVectorAbi});
  }

  // The name of an OpenMP vector clone says which CPUs may call it. So does that of a transactional read or write
  // of 256 bits, whose value travels in a ymm register.
  bool is_clone_for_another_cpu(Address function) const {
    const auto* symbol = code_.symbol_at(function);
    const std::string_view name = symbol != nullptr ? symbol->name : "";
    const Features wanted = name.starts_with("_ZGVc") || (name.starts_with("_ITM_") && name.ends_with("M256"))
                                ? feature::kAVX
                            : name.starts_with("_ZGVd") ? feature::kAVX2
                            : name.starts_with("_ZGVe") ? feature::kAVX512F
                                                        : 0;
    return (wanted & ~guards_.cpu().features) != 0;
  }

  bool is_named(Address address) const {
    const auto* symbol = code_.symbol_at(address);
    return symbol != nullptr && symbol->address == address && symbol->kind == Code::Symbol::Kind::kFunction;
  }

  // Through all that it uses, while `mark` returns true.
  void spread(Address from, const std::function<bool(Node&)>& mark) {
    for (std::vector<Address> open{from}; !open.empty();) {
      Node& node = nodes_.at(open.back());
      open.pop_back();
      if (!mark(node)) continue;
      for (const Edge& edge : node.uses) {
        if (!edge.returns) open.push_back(edge.node);
      }
    }
  }

  void spread_guard(Address from, Guard guard, Address at) {
    spread(from, [&](Node& node) {
      if (node.exposure.guard != Guard::kNone) return false;
      node.exposure.guard = guard;
      node.exposure.guarded_at = at;
      return true;
    });
  }

  bool runs_unasked(Address start) const {
    const auto* region = code_.region_at(start);
    return (region != nullptr && region->kind == Code::Region::Kind::kStartup) || contains(code_.entries, start);
  }

  Certainty certainty_as_entry(Address start, const Node& node) const {
    if (runs_unasked(start)) return Certainty::kAlways;
    // An export that the file itself uses behind a guard is taken for a part of the dispatch that nobody hid.
    if (node.exposure.guard != Guard::kNone || !is_exported(start, node)) return Certainty::kNoWay;
    if (node.used && guards_.studies().may_know_cpu()) return Certainty::kPossible;
    return guards_.studies().checks_cpu() ? Certainty::kIfDecided : Certainty::kSure;
  }

  bool is_exported(Address start, const Node& node) const {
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
  const bool globals_are_open_ = code_.entries.empty() && (!code_.archive || hides_everything(code_));
  std::map<Address, Node> nodes_;
  std::deque<Address> open_;
};

}  // namespace

Exposures find_exposure(Guards& guards, const std::map<Address, Needs>& functions) {
  Ancestry ancestry(guards);
  ancestry.add(functions);
  ancestry.judge();
  Exposures result{.exports = ancestry.exports(functions)};
  for (const auto& function : functions) result.of_functions[function.first] = ancestry.exposure(function.first);
  return result;
}

}  // namespace bld::isa
