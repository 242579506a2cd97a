#include "rpmspec/defaults.hpp"

namespace bld::rpmspec {
namespace {

void add_rpm_macros(MacroTable& table) {
  table.define("nil", literal(""));
  const auto function = [&](const char* name, const char* body) { table.define(name, {body, ""}); };
  function("defined", "%{expand:%%{?%1:1}%%{!?%1:0}}");
  function("undefined", "%{expand:%%{!?%1:1}%%{?%1:0}}");
  function("with", "%{defined with_%1}");
  function("without", "%{undefined with_%1}");
  function("bcond",
           R"(%[((%2) ? %{undefined _without_%1} : %{defined _with_%1}) ? "%{expand:%%global with_%1 1}" : ""])");
  function("bcond_with", "%{bcond %1 0}");
  function("bcond_without", "%{bcond %1 1}");

  for (const auto& program : words("awk cat chmod cp grep gzip install ln make mkdir mv patch perl rm sed tar unzip")) {
    table.define("__" + program, literal(program));
  }
  table.define("___build_pre", literal(""));
  table.define("__find_requires", literal("true"));
  table.define("_smp_mflags", {"%{makeprocesses}"});
  table.define("_prefix", {"%{pkginstroot}"});
  table.define("name", {"%{pkgname}"});
  table.define("version", {"%{realversion}"});
  table.define("release", {"%{pkgrevision}"});
}

void add_preamble_macros(MacroTable& table) {
  table.pin("i", {"%{pkginstroot}"});
  table.pin("n", {"%{pkgname}"});
  table.pin("v", {"%{pkgversion}"});
  table.define("pkgdir", {"%{pkgcategory}/%{pkgname}/%{pkgversion}"});
  table.define("cmsbuildApiVersion", literal("1"));
  table.define("installroot", literal("/opt/cmssw"));
  table.define("tempprefix", literal("tmp"));
  table.define("package_vectorization", literal(""));
  table.define("vectorized_packages", literal(""));
  table.define("dynamic_path_var", literal("LD_LIBRARY_PATH"));
  table.define("dynamic_lib_ext", literal("so"));
  table.define("strip", literal("strip"));
  table.define("compileOptions", {"%{?ignore_compile_errors:-k}"});
  table.define("cmake_build_type", literal("Release"));
  table.define("cmake_prefix_path",
               {R"($(for x in %{directpkgreqs}; do printf '%%s;' "%{cmsroot}/%{cmsplatf}/$x"; done))"});
}

// bld itself loads the environment, writes the profile scripts and relocates.
void add_idle_macros(MacroTable& table) {
  for (const char* name : {"initenv", "initenv_direct"}) {
    table.pin(name, {":%{?cmsdist_package_initenv: ; %{cmsdist_package_initenv}}"});
  }
  for (const auto& name : words("initenv_all initenv_direct1 AutoSetupDependencies AutoSetupDependenciesRelocate")) {
    table.pin(name, literal(":"));
  }
  // A program, as these also follow xargs; and a blank, as a path is joined to them.
  for (const auto& name : words("relocateConfig relocateCmsPkg relocateCmsFiles relocateRpmPkg relocateRpmFiles "
                                "reRelocateRpmPkg reRelocateRpmFiles")) {
    table.pin(name, literal("true "));
  }
  table.pin("relocateConfigAll", {"true", "-"});
}

}  // namespace

const MacroTable& default_macros() {
  static const MacroTable table = [] {
    MacroTable macros;
    add_rpm_macros(macros);
    add_preamble_macros(macros);
    add_idle_macros(macros);
    return macros;
  }();
  return table;
}

}  // namespace bld::rpmspec
