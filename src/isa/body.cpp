#include "isa/body.hpp"

namespace bld::isa {
namespace {

using Flow = Instruction::Flow;

bool never_returns(const CodeMap& map, Address callee) {
  static const Strings names = words(
      "abort exit _exit _Exit quick_exit err errx __assert_fail __stack_chk_fail __cxa_throw __cxa_rethrow "
      "_Unwind_Resume longjmp __longjmp_chk _gfortran_stop_string _gfortran_error_stop_string");
  if (const Function* function = map.function_at(callee)) return function->bounded && !function->returns;
  const auto* symbol = map.code().symbol_at(callee);
  return symbol != nullptr && (contains(names, symbol->name) || has_text(symbol->name, "__throw_"));
}

class BodyReader {
 public:
  BodyReader(const CodeMap& map, const Function& function)
      : map_(map), function_(function), bytes_(map.bytes(function)), marks_(bytes_.size(), Mark::kUnread) {}

  Body read() {
    follow(function_.start);
    body_.plausible = !odd_;
    std::vector<Address> side_entries = exported_inside();
    std::vector<Address> cases;
    for (const Reference& reference : map_.references_to(function_.start + 1, function_.end)) {
      const bool is_own = map_.function_at(reference.from) == &function_;
      if (reference.transfers() || reference.kind == Reference::Kind::kCase)
        (is_own && !reference.transfers() ? cases : side_entries).push_back(reference.to);
      body_.jumps_anywhere |= is_own && reference.kind == Reference::Kind::kAddress;
    }
    for (std::vector<Address>* starts : {&side_entries, &cases}) {
      starts->erase(std::unique(starts->begin(), starts->end()), starts->end());
      for (const Address address : *starts) follow(address);
    }
    if (function_.switches || function_.unwinds) follow_the_rest(side_entries);
    // A table that we have not found may lead to a label that other data points at.
    for (const Reference& reference : map_.references_to(function_.start + 1, function_.end)) {
      body_.jumps_anywhere |= reference.kind == Reference::Kind::kPointer &&
                              !std::ranges::binary_search(cases, reference.to) &&
                              marks_[reference.to - function_.start] == Mark::kStart;
    }

    std::ranges::sort(body_.steps, [](auto& a, auto& b) { return a.address < b.address; });
    for (Body::Step& step : body_.steps) link(step);
    for (const Address address : cases) body_.cases.push_back(join_at(address));
    for (const Address address : side_entries) body_.side_entries.push_back(join_at(address));
    return std::move(body_);
  }

 private:
  enum class Mark : char { kUnread, kStart, kInside };

  Instruction decode(size_t at) const { return map_.decoder().decode(bytes_.substr(at), function_.start + at); }

  std::vector<Address> exported_inside() const {
    const auto& symbols = map_.code().symbols;
    std::vector<Address> addresses;
    auto symbol =
        std::partition_point(symbols.begin(), symbols.end(), [&](auto& s) { return s.address <= function_.start; });
    for (; symbol != symbols.end() && symbol->address < function_.end; ++symbol) {
      if (symbol->kind == Code::Symbol::Kind::kFunction) addresses.push_back(symbol->address);
    }
    return addresses;
  }

  void follow(Address start) {
    for (std::vector<Address> open{start}; !open.empty();) {
      const size_t at = open.back() - function_.start;
      open.pop_back();
      if (at >= bytes_.size() || marks_[at] == Mark::kStart) continue;
      Body::Step step{function_.start + at, decode(at)};
      const Instruction& instruction = step.instruction;
      odd_ |= instruction.flow == Flow::kInvalid || instruction.implausible;
      std::replace(&marks_[at], &marks_[at] + instruction.length, Mark::kUnread, Mark::kInside);
      marks_[at] = Mark::kStart;
      const bool jumps = instruction.flow == Flow::kJump || instruction.flow == Flow::kBranch;
      if (jumps && instruction.operand == Instruction::Operand::kTarget) open.push_back(instruction.value);
      step.switches = instruction.switches();
      if (goes_on(step)) open.push_back(step.address + instruction.length);
      body_.steps.push_back(step);
    }
  }

  bool goes_on(const Body::Step& step) const {
    if (step.instruction.flow != Flow::kCall) return step.instruction.falls_through();
    return !never_returns(map_, map_.reference_of(step.instruction, step.address).to);
  }

  // What no known jump reaches is a landing pad, or a case of a table that we have not found, if it reads as code and
  // nothing uses it as data.
  void follow_the_rest(std::vector<Address>& starts) {
    for (size_t at = 0; at < bytes_.size();) {
      if (marks_[at] != Mark::kUnread) {
        ++at;
      } else if (const Instruction first = decode(at); first.flow == Flow::kPadding || first.flow == Flow::kTrap) {
        at += first.length;
      } else if (looks_like_code(at)) {
        starts.push_back(function_.start + at);
        follow(starts.back());
      } else {
        while (at < bytes_.size() && marks_[at] == Mark::kUnread) ++at;
      }
    }
  }

  bool looks_like_code(size_t at) const {
    for (const Reference& reference : map_.references_to(function_.start + at, function_.start + at + 1)) {
      if (reference.kind == Reference::Kind::kMemory) return false;
    }
    while (at < bytes_.size() && marks_[at] == Mark::kUnread) {
      const Instruction instruction = decode(at);
      if (instruction.flow == Flow::kInvalid || instruction.implausible) return false;
      if (!instruction.falls_through() || instruction.flow == Flow::kCall) return true;
      at += instruction.length;
    }
    return at < bytes_.size() && marks_[at] == Mark::kStart;
  }

  size_t join_at(Address address) {
    const size_t index = body_.find(address);
    if (index != Body::kNowhere) body_.steps[index].joins = true;
    return index;
  }

  void link(Body::Step& step) {
    const Instruction& instruction = step.instruction;
    if (goes_on(step)) step.next = body_.find(step.address + instruction.length);
    if (instruction.flow != Flow::kCall && instruction.operand == Instruction::Operand::kTarget) {
      step.target = join_at(instruction.value);
    }
  }

  const CodeMap& map_;
  const Function& function_;
  const std::string_view bytes_;
  std::vector<Mark> marks_;
  Body body_;
  bool odd_ = false;
};

}  // namespace

size_t Body::find(Address address) const {
  const auto found =
      std::partition_point(steps.begin(), steps.end(), [&](auto& step) { return step.address < address; });
  return found != steps.end() && found->address == address ? static_cast<size_t>(found - steps.begin()) : kNowhere;
}

// It takes one way out, and asks of each step on it whether any detour from an earlier step leads past it.
std::vector<size_t> Body::unavoidable_after(size_t start) const {
  const size_t out = steps.size();
  const auto for_each_successor = [&](size_t index, const auto& visit) {
    const Step& step = steps[index];
    const bool branches_out = step.instruction.flow == Flow::kBranch && step.target == kNowhere;
    if (branches_out || (step.next == kNowhere && step.target == kNowhere && (!step.switches || cases.empty())))
      visit(out);
    for (const size_t next : {step.next, step.target}) {
      if (next != kNowhere) visit(next);
    }
    for (size_t i = 0; step.switches && i < cases.size(); ++i) visit(cases[i]);
  };
  std::vector<size_t> before(out + 1, kNowhere);
  std::vector<size_t> open{start};
  for (size_t i = 0; i < open.size() && before[out] == kNowhere; ++i) {
    for_each_successor(open[i], [&](size_t next) {
      if (next == start || next > out || before[next] != kNowhere) return;
      before[next] = open[i];
      if (next != out) open.push_back(next);
    });
  }
  if (before[out] == kNowhere) return {};
  std::vector<size_t> way;
  for (size_t index = out; index != kNowhere; index = before[index]) way.push_back(index);
  std::ranges::reverse(way);

  constexpr size_t kVisited = 0;
  std::vector<size_t> place(out + 1, kNowhere);
  for (size_t i = 0; i < way.size(); ++i) place[way[i]] = i;
  std::vector<size_t> unavoidable;
  for (size_t i = 0, furthest = 0; i + 1 < way.size(); ++i) {
    if (i > 0 && furthest == i) unavoidable.push_back(way[i]);
    for (open = {way[i]}; !open.empty();) {
      const size_t index = open.back();
      open.pop_back();
      for_each_successor(index, [&](size_t next) {
        if (next > out) return;
        if (place[next] == kNowhere) {
          place[next] = kVisited;
          open.push_back(next);
        }
        furthest = std::max(furthest, place[next]);
      });
    }
  }
  return unavoidable;
}

Body read_body(const CodeMap& map, const Function& function) { return BodyReader(map, function).read(); }

}  // namespace bld::isa
