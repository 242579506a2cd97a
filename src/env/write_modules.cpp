#include <fmt/format.h>

#include "env/modules.hpp"
#include "env/package_steps.hpp"
#include "env/writers.hpp"

// A module is unloaded by running its file again. Its values may name a dependency's variables, so it loads
// its dependencies first and unloads them last. A second variable records that a default was its own.
//
// A loaded module leaves a record in _BLD_MODULE_<package>: its name, its lasting folder, and its claims. The claim
// PKG=HASH says which build of PKG it uses, and PKG!OTHER that PKG would hide a library of OTHER, which it uses. The
// module that a user asks for claims its whole closure, and refuses to load against the claims of the loaded ones. It
// tells those that it loads through _BLD_LOADING, and each of them only checks that it is the build that was meant.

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
  const auto part = [](const Value::Piece& piece) {
    return piece.is_variable ? fmt::format(R"((os.getenv("{}") or ""))", piece.text)
                             : "\"" + escape_in_quotes(piece.text, "\\\"") + "\"";
  };
  return join(mapped(value.pieces, part), " .. ");
}

struct ModuleLanguage {
  std::string (*word)(const Value&);
  std::string_view if_answer;  // {0} is the statement and {1} the answer
  StepForms statements;
  std::string_view empty_manpath;  // keeps the system's pages
  std::string_view head;           // takes the help, the whatis, the three values that `guard` reads, and kModuleMark
  std::string_view guard;
  std::string_view use_folder;
  std::string_view need;  // {0} is the package and {1} its module
  std::string_view body;  // {0} loads the needs, {1} are its own steps and {2} unloads the needs

  std::string write(const Steps& steps) const {
    std::string text;
    for (const Step& step : steps) {
      std::string line = statement(statements, step, word(Value::literal(step.name)), word(step.value));
      if (step.if_answer) line = fmt::format(fmt::runtime(if_answer), line, word(Value::literal(*step.if_answer)));
      text += line + "\n";
      if (step.prepends() && step.name == "MANPATH") text += empty_manpath;
    }
    return text;
  }
};

constexpr std::string_view kTclGuard =
    R"(proc bld_value {name} { if {[info exists ::env($name)]} { return $::env($name) } }
proc bld_record {name} { return _BLD_MODULE_[regsub -all {\W} [lindex [split $name /] 0] _] }
proc bld_loaded {package usual} {
  set name [lindex [split [bld_value [bld_record $package]]] 0]
  if {$name in [split [bld_value LOADEDMODULES] :]} { return $name }
  return $usual
}
proc bld_conflict {claims skipped} {
  foreach name [split [bld_value LOADEDMODULES] :] {
    set record [split [bld_value [bld_record $name]]]
    if {$name eq $skipped || [lindex $record 0] ne $name} continue
    foreach claim [lrange $record 2 end] {
      regexp {(.*)([=!])(.*)} $claim - key sign value
      set held($sign$key) $value
      set holder($sign$key) $name
    }
  }
  foreach claim $claims {
    regexp {(.*)([=!])(.*)} $claim - key sign value
    if {![info exists held(=$key)]} {
      if {$sign eq "=" && [info exists held(!$key)]} { return "$holder(!$key): $key and $held(!$key) have a library of one name" }
    } elseif {$sign eq "=" && $held(=$key) ne $value} {
      return "$holder(=$key), which uses another build of $key"
    } elseif {$sign eq "!" && ![info exists held(=$value)]} {
      return "$holder(=$key): $key and $value have a library of one name"
    }
  }
}
set loading [split [bld_value _BLD_LOADING]]
set outermost [expr {[module-info mode load] && $loading eq ""}]
if {$outermost} {
  set old [bld_loaded $name ""]
  set conflict [bld_conflict [lrange $claims 0 0] $old]
  set theirs [split [bld_value [bld_record $name]]]
  if {$conflict eq "" && $old ne "" && [lindex $claims 0] ni $theirs} {
    # As under Lmod, it takes along those that were loaded for its sake.
    for {set next $old} {$next ne "" && [incr tries] <= [llength $theirs]} {} {
      module unload $next
      lassign [split [bld_value [bld_record [regsub {[,:].*} [bld_conflict $claims ""] ""]]]] next asked_for claim
      if {$asked_for ne "" || $claim ni $theirs} break
    }
  }
  if {$conflict eq ""} { set conflict [bld_conflict $claims ""] }
  if {$conflict ne ""} {
    puts stderr "$name conflicts with $conflict. Unload that first, or run 'module purge'."
    break
  }
  setenv _BLD_LOADING [join $claims]
} elseif {[module-info mode load]} {
  set claims [lrange $claims 0 0]
  set folder {}
  if {[lindex $claims 0] ni $loading} {
    puts stderr "$name is another build than the one that is needed. Keep one release in MODULEPATH."
    break
  }
}
)";

// Lmod has unloaded another module of the package by now.
constexpr std::string_view kLuaGuard =
    R"lua(local function variable(module) return "_BLD_MODULE_" .. module:match("[^/]*"):gsub("%W", "_") end
local function record(module) return (os.getenv(variable(module)) or ""):match("^(%S+) (%S+) (.*)") end
local function loaded(package, usual)
  local module = record(package)
  return module and isloaded(module) and module or usual
end
local function conflict_of()
  local held, holder = {}, {}
  for _, module in ipairs(loaded_modules()) do
    local recorded, _, theirs = record(module.fullName)
    for key, sign, value in (recorded == module.fullName and theirs or ""):gmatch("(%S+)([=!])(%S*)") do
      held[sign .. key], holder[sign .. key] = value, recorded
    end
  end
  for key, sign, value in claims:gmatch("(%S+)([=!])(%S*)") do
    if not held["=" .. key] then
      if sign == "=" and held["!" .. key] then return holder["!" .. key] .. ": " .. key .. " and " .. held["!" .. key] .. " have a library of one name" end
    elseif sign == "=" and held["=" .. key] ~= value then
      return holder["=" .. key] .. ", which uses another build of " .. key
    elseif sign == "!" and not held["=" .. value] then
      return holder["=" .. key] .. ": " .. key .. " and " .. value .. " have a library of one name"
    end
  end
end
local loading = os.getenv("_BLD_LOADING")
local outermost = mode() == "load" and not loading
if outermost then
  local found = conflict_of()
  if found then LmodError(name .. " conflicts with " .. found .. ". Unload that first, or run 'module purge'.") end
  setenv("_BLD_LOADING", claims)
elseif mode() == "load" then
  claims = claims:match("%S+")
  if not (" " .. loading .. " "):find(" " .. claims .. " ", 1, true) then
    LmodError(name .. " is another build than the one that is needed. Keep one release in MODULEPATH.")
  end
elseif mode() == "unload" and _ENV then
  local module, origin = record(name)
  local earlier = origin and origin ~= folder and loadfile(origin .. "/" .. module .. ".lua", "t", _ENV)
  if earlier then return earlier() end
end
)lua";

ModuleLanguage tcl() {
  return {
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
      "append-path MANPATH {}\n",
      "#%Module1.0\n# {5}\nproc ModulesHelp {{}} {{ puts stderr {0} }}\nmodule-whatis {1}\nset name {2}\nset folder "
      "{3}\nset claims {4}\n",
      kTclGuard,
      "  prepend-path MODULEPATH {0}\n",
      "  module load [bld_loaded {0} {1}]\n",
      "if {{![module-info mode remove]}} {{\n{0}}}\n{1}setenv [bld_record $name] \"$name $folder [join $claims]\"\n"
      "if {{$outermost}} {{ unsetenv _BLD_LOADING }}\nif {{[module-info mode remove]}} {{\n{2}}}\n"};
}

ModuleLanguage lua() {
  return {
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
      "append_path(\"MANPATH\", \":\")\n",
      "-- {5}\nhelp({0})\nwhatis({1})\nlocal name, folder, claims = {2}, {3}, {4}\n",
      kLuaGuard,
      "  prepend_path(\"MODULEPATH\", {0})\n",
      "  depends_on(loaded({0}, {1}))\n",
      "if mode() ~= \"unload\" then\n{0}end\n{1}setenv(variable(name), name .. \" \" .. folder .. \" \" .. claims)\n"
      "if outermost then unsetenv(\"_BLD_LOADING\") end\nif mode() == \"unload\" then\n{2}end\n"};
}

std::string whatis_of(const Manifest& package, const Module& module) {
  Strings facts{package.name + " " + package.version};
  if (!package.compiler().empty()) facts.push_back("built with " + package.compiler());
  if (!module.presets.empty()) facts.push_back("presets " + join(module.presets, " "));
  return package.about.summary.empty() ? join(facts, ", ")
                                       : fmt::format("{} ({})", package.about.summary, join(facts, ", "));
}

std::string help_of(const Manifest& package, const fs::path& root, const Module& module) {
  const About& about = package.about;
  std::string text =
      whatis_of(package, module) + "\n\n" + (about.description.empty() ? "" : about.description + "\n\n");
  if (!about.url.empty()) text += "Home: " + about.url + "\n";
  if (!about.license.empty()) text += "License: " + about.license + "\n";
  for (const Option& option : about.options)
    text += fmt::format("Option {}={}: {}\n", option.name, option.value, option.text);
  return text +
         fmt::format("Levels: {}\nPrefix: {}", join(package.levels(), ", "), (root / package.directory()).string());
}

// Its own comes first.
std::string claims_of(const Manifest& package, const Module& module) {
  std::string claims = fmt::format("{}={:.12}", package.name, package.hash);
  for (const Dependency& dependency : package.dependencies) {
    if (!dependency.directory.empty()) claims += fmt::format(" {}={:.12}", dependency.name, dependency.hash);
  }
  for (const auto& [rival, own] : module.rivals) claims += fmt::format(" {}!{}", rival, own);
  return claims;
}

}  // namespace

// One version with a number beyond 64 bits makes Lmod fail for all modules of the folder, and about one hash in a
// thousand has such a run of digits. Half of a hash is too short for one.
std::string module_version(const std::string& full_version) {
  constexpr int kTooManyDigits = 19;
  const std::string hash = hash_in(full_version);
  const auto is_digit = [](char c, char /*any*/) { return c >= '0' && c <= '9'; };
  const bool has_run = std::search_n(hash.begin(), hash.end(), kTooManyDigits, '0', is_digit) != hash.end();
  return full_version.substr(0, full_version.size() - (has_run && hash != full_version ? hash.size() / 2 : 0));
}

Macros module_files(const Manifest& package, const fs::path& root, const Module& module) {
  const Audience audience{Audience::Use::kModule, std::nullopt, root};
  const Steps system = system_steps(package, audience);
  const Steps own = package_steps(package, audience);
  const std::string name = package.name + "/" + module.version;
  const auto write = [&](const ModuleLanguage& language) {
    const auto fill = [&](std::string_view form, const auto&... texts) {
      return fmt::format(fmt::runtime(form), language.word(Value::literal(texts))...);
    };
    std::string load;
    std::string unload;
    for (const Module::Need& need : module.needs) {
      const std::string use = need.folder.empty() ? "" : fill(language.use_folder, need.folder);
      const std::string line = fill(language.need, need.package, need.package + "/" + need.version);
      load += use + line;
      unload.insert(0, line + use);
    }
    return fill(language.head, help_of(package, root, module), whatis_of(package, module), name,
                module.lasting_folder.empty() ? "-" : module.lasting_folder, claims_of(package, module), kModuleMark) +
           std::string(language.guard) + language.write(system) +
           fmt::format(fmt::runtime(language.body), load, language.write(own), unload);
  };
  return {{name, write(tcl())}, {name + ".lua", write(lua())}};
}

std::string module_version_line(const std::string& module, const std::string& version) {
  return fmt::format("module-version {} {}", tcl_word(Value::literal(module)), tcl_word(Value::literal(version)));
}

}  // namespace bld::env
