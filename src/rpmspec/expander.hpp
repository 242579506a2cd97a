#pragma once

#include <map>

#include "rpmspec/macro_table.hpp"

namespace bld::rpmspec {

// Limits for one spec, far above real use. The depth is rpm's.
constexpr int kMacroDepthLimit = 64;
constexpr size_t kExpansionLimit = size_t{64} << 20U;
constexpr size_t kMacroUseLimit = 2'000'000;

// All that a macro can learn from outside, or tell it.
class World {
 public:
  virtual ~World() = default;
  // What the command prints.
  virtual std::string shell(const std::string& command) = 0;
  virtual bool exists(const std::string& path) = 0;
  virtual std::string variable(const std::string& name) = 0;
  virtual void say(const std::string& message) = 0;
};

// Expands macros as rpm 4.18 does. Errors come without a place: the caller knows the file.
class Expander {
 public:
  Expander(MacroTable& table, World& world, size_t byte_limit = kExpansionLimit)
      : table_(table), world_(world), byte_limit_(byte_limit) {}

  // `origin` is recorded with the macros that the text defines.
  std::string expand(std::string_view text, Origin origin = {});
  // After an error, the offset in that text of the macro that led to it.
  size_t error_offset() const { return offset_; }

  // Lets %i, %n and %v stand for the long names, as cmsBuild does. Unlike there, %%n stays %n.
  void use_shorthands() { shorthands_ = true; }
  // `on_value` is called with the name of each macro whose value is used.
  void watch(std::function<void(std::string_view)> on_value) { on_value_ = std::move(on_value); }

  MacroTable& table() { return table_; }
  World& world() { return world_; }

  // For the built-in macros.
  std::string expand_nested(std::string_view text);
  // Counts work against the limit, before it is done.
  void charge(size_t bytes);
  void note_use(std::string_view name) const {
    if (on_value_) on_value_(name);
  }

 private:
  struct Reference;
  // One call of a macro with arguments.
  struct Call {
    std::map<std::string, MacroPtr, std::less<>> arguments;  // "1", "*", "-a" and so on
    Strings locals;
  };

  void expand_into(std::string_view text, std::string& out);
  // These take the text after a `%`, and return how much of it they used.
  size_t expand_shorthand(std::string_view text, std::string& out);
  size_t expand_reference(std::string_view text, std::string& out);
  size_t expand_named(Reference reference, std::string_view text, std::string& out);
  size_t expand_statement(const Reference& reference, std::string_view text);

  // Without `arguments` it is no call, as %{?name} is none even for a macro that takes some.
  void use(std::string_view name, const MacroPtr& macro, const Strings* arguments, std::string& out);
  void begin_call(std::string_view name, const Macro& macro, const Strings& given);
  void end_call();
  MacroPtr find(std::string_view name) const;
  void emit(std::string_view text, std::string& out);

  MacroTable& table_;
  World& world_;
  size_t byte_limit_;
  bool shorthands_ = false;
  std::function<void(std::string_view)> on_value_;
  std::string_view top_;
  Origin origin_;
  size_t offset_ = 0;
  int depth_ = 0;
  int expression_depth_ = 0;
  size_t bytes_ = 0;
  size_t uses_ = 0;
  std::vector<Call> calls_;
  std::vector<std::pair<std::string, MacroPtr>> active_;  // outermost first, for the notes of an error
};

struct Builtin {
  // Gets its arguments expanded. Null for %define, %global, %dnl and %lua, whose text the expander reads itself.
  std::string (*function)(Expander&, const Strings&) = nullptr;
  size_t needed_arguments = 1;
  bool newer = false;  // it came after rpm 4.18, so a spec may use the name for a macro of its own
};

const Builtin* find_builtin(std::string_view name);
std::string call_builtin(std::string_view name, const Builtin& builtin, Expander& expander, const Strings& arguments);
// Throws if a spec may not define that name.
void check_not_builtin(std::string_view name);

}  // namespace bld::rpmspec
