#include "rpmspec/reach.hpp"

#include <array>
#include <list>
#include <map>
#include <unordered_set>

#include "rpmspec/syntax.hpp"

namespace bld::rpmspec {
namespace {

// Their first argument is a macro's name, or a part of one.
constexpr std::array<std::string_view, 8> kNameTakers{"with",       "without",       "defined",   "undefined",
                                                      "bcond_with", "bcond_without", "macrobody", "bcond"};

constexpr size_t kUsualNameCount = 128;

}  // namespace

void References::scan(std::string_view text) {
  for (size_t at = 0; (at = text.find('%')) != kNowhere;) {
    text.remove_prefix(at + 1);
    makes_text = makes_text || text.starts_with('(') || text.starts_with('%');
    text.remove_prefix(std::min(text.find_first_not_of("{?!"), text.size()));
    const std::string_view name = leading_name(text);
    if (name.empty()) continue;
    if (!names.contains(name)) names.emplace(name);
    computed = computed || name == "expand";
    if (!contains(kNameTakers, name)) continue;
    const std::string_view rest = text.substr(std::min(text.find_first_not_of(" \t:", name.size()), text.size()));
    const std::string argument(leading_name(rest));
    computed = computed || rest.substr(argument.size()).starts_with('%');
    for (const char* prefix : {"", "with_", "_with_", "_without_"}) names.insert(prefix + argument);
  }
}

HashInputs reachable_macros(const std::vector<const References*>& references, const MacroTable& table,
                            const Strings& lazy_names) {
  std::unordered_set<std::string_view> seen(kUsualNameCount);
  std::vector<std::string_view> pending;
  bool computed = false;
  bool makes_text = false;
  const auto follow = [&](const References& more) {
    computed = computed || more.computed;
    makes_text = makes_text || more.makes_text;
    for (const auto& name : more.names) {
      if (seen.insert(name).second) pending.push_back(name);
    }
  };
  for (const References* given : references) follow(*given);

  std::list<References> of_bodies;  // keeps the names that `seen` points to
  std::map<std::string, std::vector<MacroPtr>> stacks;
  while (!pending.empty()) {
    const std::string_view name = pending.back();
    pending.pop_back();
    std::vector<MacroPtr> stack = table.definitions(name);
    for (const MacroPtr& macro : stack) {
      // scan() has already followed what the stock definitions of these compute.
      if (macro->literal || (macro->origin.file == nullptr && contains(kNameTakers, name))) continue;
      of_bodies.emplace_back().scan(macro->body);
      follow(of_bodies.back());
    }
    if (!stack.empty()) stacks.emplace(name, std::move(stack));
  }
  if (computed || (makes_text && seen.contains("global"))) {
    for (const Strings& all : {table.names(), lazy_names}) {
      for (const auto& name : all) stacks.emplace(name, table.definitions(name));
    }
  }

  const bool can_uncover = computed || seen.contains("undefine");
  HashInputs inputs;
  for (const auto& [name, stack] : stacks) {
    Strings bodies;
    for (auto macro = stack.rbegin(); macro != stack.rend() && (can_uncover || bodies.empty()); ++macro) {
      bodies.push_back((*macro)->options ? "(" + *(*macro)->options + ") " + (*macro)->body : (*macro)->body);
    }
    if (!bodies.empty()) inputs.push_back({"macro " + name, join(bodies, "\n%undefine\n")});
  }
  return inputs;
}

}  // namespace bld::rpmspec
