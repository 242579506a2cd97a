#include "spec/reach.hpp"

#include <array>
#include <map>

#include "spec/syntax.hpp"

namespace bld::spec {
namespace {

// Their first argument is a macro's name, or a part of one.
constexpr std::array<std::string_view, 8> kNameTakers{"with",       "without",       "defined",   "undefined",
                                                      "bcond_with", "bcond_without", "macrobody", "bcond"};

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

void References::add(const References& other) {
  names.insert(other.names.begin(), other.names.end());
  computed = computed || other.computed;
  makes_text = makes_text || other.makes_text;
}

HashInputs reachable_macros(References references, const MacroTable& table, const Strings& lazy_names) {
  Strings pending(references.names.begin(), references.names.end());
  while (!pending.empty()) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    for (const MacroPtr& macro : table.definitions(name)) {
      // scan() has already followed what the stock definitions of these compute.
      if (macro->literal || (macro->origin.file == nullptr && contains(kNameTakers, name))) continue;
      References inner;
      inner.scan(macro->body);
      for (const auto& next : inner.names) {
        if (!references.names.contains(next)) pending.push_back(next);
      }
      references.add(inner);
    }
  }
  if (references.computed || (references.makes_text && references.names.contains("global"))) {
    for (const Strings& all : {table.names(), lazy_names}) references.names.insert(all.begin(), all.end());
  }

  const bool can_uncover = references.computed || references.names.contains("undefine");
  HashInputs inputs;
  for (const auto& name : references.names) {
    const std::vector<MacroPtr> stack = table.definitions(name);
    Strings bodies;
    for (auto macro = stack.rbegin(); macro != stack.rend() && (can_uncover || bodies.empty()); ++macro) {
      bodies.push_back((*macro)->options ? "(" + *(*macro)->options + ") " + (*macro)->body : (*macro)->body);
    }
    if (!bodies.empty()) inputs.push_back({"macro " + name, join(bodies, "\n%undefine\n")});
  }
  return inputs;
}

}  // namespace bld::spec
