#include <fmt/format.h>

#include "env/writers.hpp"

// A module is unloaded by running its file again. Its values may name a dependency's variables, so it loads
// its dependencies first and unloads them last. A second variable records that a default was its own.

namespace bld::env {
namespace {

std::string escape_in_quotes(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    if (c == '\n' || c == '\r' || has_text(special, {&c, 1})) result += '\\';
    result += c == '\n' ? 'n' : c == '\r' ? 'r' : c;
  }
  return result;
}

std::string tcl_word(const Value& value) {
  std::string word;
  for (const auto& piece : value.pieces) {
    word += piece.is_variable ? "[bld_value " + piece.text + "]" : escape_in_quotes(piece.text, "\\\"$[]{}");
  }
  return "\"" + word + "\"";
}

std::string lua_word(const Value& value) {
  Strings parts;
  for (const auto& piece : value.pieces) {
    parts.push_back(piece.is_variable ? fmt::format(R"((os.getenv("{}") or ""))", piece.text)
                                      : "\"" + escape_in_quotes(piece.text, "\\\"") + "\"");
  }
  return join(parts, " .. ");
}

// A format for each kind of step: {0} is the name and {1} the value.
struct ModuleLanguage {
  std::string (*word)(const Value&);
  std::string_view if_answer;  // {0} is the statement and {1} the answer
  std::map<Step::Kind, std::string_view> statements;
  std::string_view empty_manpath;  // keeps the system's pages

  std::string write(const Steps& steps) const {
    std::string text;
    for (const Step& step : steps) {
      const std::string name = step.kind == Step::Kind::kAlias ? word(Value::literal(step.name)) : step.name;
      std::string line = fmt::format(fmt::runtime(statements.at(step.kind)), name, word(step.value));
      if (step.if_answer) line = fmt::format(fmt::runtime(if_answer), line, word(Value::literal(*step.if_answer)));
      text += line + "\n";
      if (step.kind == Step::Kind::kPrependIfFolder && name == "MANPATH") text += empty_manpath;
    }
    return text;
  }
};

}  // namespace

std::string write_tcl(const std::string& title, const Steps& system, const std::vector<Module>& dependencies,
                      const Steps& own) {
  const ModuleLanguage tcl{
      tcl_word,
      "if {{$answer eq {1}}} {{ {0} }}",
      {{Step::Kind::kSet, "setenv {0} {1}"},
       {Step::Kind::kExport, "setenv {0} {1}"},
       {Step::Kind::kDefault,
        "if {{![info exists ::env({0})] || [info exists ::env(_BLD_SET_{0})]}} {{ setenv {0} {1}; setenv _BLD_SET_{0} "
        "1 }}"},
       {Step::Kind::kUnset, "unsetenv {0}"},
       {Step::Kind::kPrepend, "prepend-path {0} {1}"},
       {Step::Kind::kPrependIfFolder, "if {{[file isdirectory {1}]}} {{ prepend-path {0} {1} }}"},
       {Step::Kind::kAsk, "if {{[catch {{exec /bin/sh -c {1} 2>/dev/null}} answer]}} {{ set answer {{}} }}"},
       {Step::Kind::kAlias, "set-alias {0} {1}"}},
      "append-path MANPATH {}\n"};
  std::string text = "#%Module1.0\nmodule-whatis " + tcl_word(Value::literal(title)) + "\n";
  const std::string body = tcl.write(own);
  if (has_text(body, "[bld_value ")) {
    text += "proc bld_value {name} { if {[info exists ::env($name)]} { return $::env($name) } }\n";
  }
  text += tcl.write(system);
  if (dependencies.empty()) return text + body;

  std::string load;
  std::string unload;
  for (const Module& module : dependencies) {
    const std::string use = "  prepend-path MODULEPATH " + tcl_word(Value::literal(module.folder)) + "\n";
    const std::string need = "  module load " + tcl_word(Value::literal(module.name)) + "\n";
    load += use + need;
    unload.insert(0, need + use);
  }
  return text + fmt::format("if {{![module-info mode remove]}} {{\n{}}}\n{}if {{[module-info mode remove]}} {{\n{}}}\n",
                            load, body, unload);
}

std::string write_lua(const std::string& title, const Steps& system, const std::vector<Module>& dependencies,
                      const Steps& own) {
  const ModuleLanguage lua{
      lua_word,
      "if answer == {1} then {0} end",
      {{Step::Kind::kSet, R"(setenv("{0}", {1}))"},
       {Step::Kind::kExport, R"(setenv("{0}", {1}))"},
       {Step::Kind::kDefault,
        R"(if not os.getenv("{0}") or os.getenv("_BLD_SET_{0}") then setenv("{0}", {1}); setenv("_BLD_SET_{0}", "1") end)"},
       {Step::Kind::kUnset, R"(unsetenv("{0}"))"},
       {Step::Kind::kPrepend, R"(prepend_path("{0}", {1}))"},
       {Step::Kind::kPrependIfFolder, R"(if isDir({1}) then prepend_path("{0}", {1}) end)"},
       {Step::Kind::kAsk, R"(local answer = subprocess("exec 2>/dev/null; " .. {1}):match("[^\n]*"))"},
       {Step::Kind::kAlias, "set_alias({0}, {1})"}},
      "append_path(\"MANPATH\", \":\")\n"};
  const std::string text = "whatis(" + lua_word(Value::literal(title)) + ")\n" + lua.write(system);
  if (dependencies.empty()) return text + lua.write(own);

  std::string load;
  std::string unload;
  for (const Module& module : dependencies) {
    const std::string use = "  prepend_path(\"MODULEPATH\", " + lua_word(Value::literal(module.folder)) + ")\n";
    const std::string need = "  depends_on(" + lua_word(Value::literal(module.name)) + ")\n";
    load += use + need;
    unload.insert(0, need + use);
  }
  return text + fmt::format("if mode() ~= \"unload\" then\n{}end\n{}if mode() == \"unload\" then\n{}end\n", load,
                            lua.write(own), unload);
}

std::string write_modulerc(const std::string& module, const std::string& version) {
  return fmt::format("#%Module1.0\nmodule-version {} {}\n", tcl_word(Value::literal(module)),
                     tcl_word(Value::literal(version)));
}

}  // namespace bld::env
