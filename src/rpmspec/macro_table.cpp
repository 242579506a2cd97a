#include "rpmspec/macro_table.hpp"

namespace bld::rpmspec {

const MacroTable::Entry* MacroTable::lookup(std::string_view name) const {
  const HashedName key{name, NameHash()(name)};
  for (const MacroTable* table = this; table != nullptr; table = table->below_) {
    const auto entry = table->entries_.find(key);
    if (entry != table->entries_.end()) return &entry->second;
  }
  return nullptr;
}

MacroTable::Entry& MacroTable::own(std::string_view name) {
  const auto [entry, fresh] = entries_.try_emplace(std::string(name));
  const Entry* inherited = fresh && below_ != nullptr ? below_->lookup(name) : nullptr;
  if (inherited != nullptr) entry->second = *inherited;
  return entry->second;
}

void MacroTable::define(std::string_view name, Macro macro) {
  Entry& entry = own(name);
  if (!entry.pinned) entry.stack.push_back(std::make_shared<const Macro>(std::move(macro)));
}

void MacroTable::replace(std::string_view name, Macro macro) {
  own(name).stack = {std::make_shared<const Macro>(std::move(macro))};
}

void MacroTable::pin(std::string_view name, Macro macro) {
  own(name) = {{std::make_shared<const Macro>(std::move(macro))}, true};
}

void MacroTable::undefine(std::string_view name) {
  Entry& entry = own(name);
  if (!entry.pinned && !entry.stack.empty()) entry.stack.pop_back();
}

MacroPtr MacroTable::find(std::string_view name) const {
  if (const Entry* entry = lookup(name)) return entry->stack.empty() ? nullptr : entry->stack.back();
  for (const MacroTable* table = this; table != nullptr; table = table->below_) {
    if (!table->fallback_) continue;
    if (auto value = table->fallback_(name)) return std::make_shared<const Macro>(literal(std::move(*value)));
  }
  return nullptr;
}

std::vector<MacroPtr> MacroTable::definitions(std::string_view name) const {
  if (const Entry* entry = lookup(name)) return entry->stack;
  if (MacroPtr macro = find(name)) return {macro};
  return {};
}

bool MacroTable::is_pinned(std::string_view name) const {
  const Entry* entry = lookup(name);
  return entry != nullptr && entry->pinned;
}

Strings MacroTable::names() const {
  Strings all;
  for (const MacroTable* table = this; table != nullptr; table = table->below_) {
    for (const auto& [name, entry] : table->entries_) {
      if (!entry.stack.empty() && lookup(name) == &entry) all.push_back(name);
    }
  }
  std::ranges::sort(all);
  return all;
}

}  // namespace bld::rpmspec
