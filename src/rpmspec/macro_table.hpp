#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace bld::rpmspec {

// Where a macro was defined. Cheaper than a Place, since a plan makes a great many; the file outlives the table.
struct Origin {
  const std::string* file = nullptr;
  int line = 0;
};

struct Macro {
  std::string body;
  std::optional<std::string> options;  // the getopt string of a macro that takes arguments
  bool literal = false;                // the body is a value, such as a path, and is not expanded again
  size_t scope = 0;                    // the depth of the call that defined it; 0 is global
  Origin origin;
};
// Shared, because a macro may be undefined while it is being expanded.
using MacroPtr = std::shared_ptr<const Macro>;

inline Macro literal(std::string value) { return {.body = std::move(value), .literal = true}; }

// Each name has a stack of definitions. A table can lie over another, which it never changes.
class MacroTable {
 public:
  // Gives the value of a macro that is costly to find out, when someone asks for it.
  using Fallback = std::function<std::optional<std::string>(std::string_view)>;

  explicit MacroTable(const MacroTable* below = nullptr) : below_(below) {}

  void define(std::string_view name, Macro macro);
  // Replaces the whole stack, and keeps a pin.
  void replace(std::string_view name, Macro macro);
  // As replace(), and from then on define() and undefine() leave the name alone.
  void pin(std::string_view name, Macro macro);
  void undefine(std::string_view name);
  void set_fallback(Fallback fallback) { fallback_ = std::move(fallback); }

  MacroPtr find(std::string_view name) const;
  // Oldest first.
  std::vector<MacroPtr> definitions(std::string_view name) const;
  bool is_pinned(std::string_view name) const;
  // Without those of the fallback.
  Strings names() const;

 private:
  struct Entry {
    std::vector<MacroPtr> stack;
    bool pinned = false;
  };
  // Hashed once for all the tables that are searched.
  struct HashedName {
    std::string_view text;
    size_t hash;

    bool operator==(const std::string& other) const { return text == other; }
  };
  struct NameHash {
    using is_transparent = void;
    size_t operator()(const HashedName& name) const { return name.hash; }
    size_t operator()(std::string_view name) const { return std::hash<std::string_view>()(name); }
  };

  const Entry* lookup(std::string_view name) const;
  Entry& own(std::string_view name);

  const MacroTable* below_;
  std::unordered_map<std::string, Entry, NameHash, std::equal_to<>> entries_;
  Fallback fallback_;
};

}  // namespace bld::rpmspec
