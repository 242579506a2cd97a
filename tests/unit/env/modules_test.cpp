#include "env/modules.hpp"

#include "env/stack.hpp"

namespace bld::env {
namespace {

std::string first_present(const Strings& paths) {
  const auto found = std::find_if(paths.begin(), paths.end(), [](const auto& path) { return fs::exists(path); });
  return found == paths.end() ? "" : *found;
}

// Loads and unloads a module that needs another, through a module tool's own program.
void check_module_tool(const std::string& program, const std::string& root, const std::string& name) {
  Stack stack(root);
  const Manifest& base = stack.add("base", {"x86-64-v2", "haswell"}, {"bin", "lib", "share/man"});
  stack.packages[0].env = {{"SETV", "SITE", "1.10"}, {"+PATH", "MANPATH", "${BLD_PREFIX}/share/man"}};
  os::write_file(fs::path(stack.prefix(base)) / kLevelChooser, "#!/bin/sh\necho haswell\n", 0755);
  Manifest& app = stack.add("app", {"x86-64-v2"}, {"bin", "1.10"});
  app.dependencies.push_back({"gcc", "12.2", "", "", "/usr"});
  app.env = {{"+PATH", "PLUGINS", "${BLD_PREFIX}/${SITE}"},
             {"+PATH", "PLUGINS", "${BLD_PREFIX}/absent"},
             {"SET", "TEXT", "[exit] {a \"b\" \\n $(id) $NEVER_SET|$SITE"},
             {"ALIAS", "short", "app --long"}};
  app.toolfiles["app.xml"] =
      "<!-- bld-cpu AuthenticAMD:25:1, GenuineIntel:6:207 FAST=y --><!-- bld-cpu GenuineIntel:6:207 MINE=y -->"
      "<!-- bld-cpu GenuineIntel:6:143 OTHER=y -->";
  stack.install();
  pretend_cpu(stack, "207");

  const auto module = [&](const std::string& arguments, const os::Environment& start) {
    return stack.run("bash", "set +eu; eval \"$(" + shell_quote(program) + " bash " + arguments + ")\" 2>/dev/null",
                     start);
  };
  const std::string folder = stack.prefix(app) + "/etc/modulefiles";
  const std::string haswell = stack.prefix(base) + "/variants/haswell";
  const os::Environment loaded =
      module("load " + name, {{"MODULEPATH", folder}, {"MINE", "n"}, {"MODULES_VERBOSITY", "concise"}});
  expect_values(loaded,
                {{"PATH", stack.prefix(app) + "/bin:" + haswell + "/bin:" + stack.prefix(base) + "/bin:" + kUserPath},
                 {"LD_LIBRARY_PATH", haswell + "/lib:" + stack.prefix(base) + "/lib"},
                 {"PLUGINS", stack.prefix(app) + "/1.10"},
                 {"TEXT", "[exit] {a \"b\" \\n $(id) |1.10"},
                 {"BASE_ROOT", stack.prefix(base)},
                 {"GCC_VERSION", "12.2"},
                 {"FAST", "y"},
                 {"MINE", "n"},
                 {"OTHER", ""}},
                "the loaded module");
  EXPECT_THAT(loaded, testing::Contains(testing::Pair("MANPATH", HasSubstr(stack.prefix(base) + "/share/man:"))));
  os::Environment restored{{"PATH", kUserPath}, {"MODULEPATH", folder}, {"MINE", "n"}};
  for (const char* name : {"LD_LIBRARY_PATH", "MANPATH", "PLUGINS", "TEXT", "BASE_ROOT", "FAST", "LOADEDMODULES"}) {
    restored[name] = "";
  }
  expect_values(module("unload app", loaded), restored, "the unloaded module");
}

void check_module_tool(const std::string& program) {
  check_module_tool(program, "plain", "app/1.2");
  // No dollar sign: Environment Modules itself expands a $NAME in MODULEPATH.
  check_module_tool(program, "a b'c&d", "app");
}

TEST(Modules, ANameHoldsNoNumberThatLmodCannotRead) {
  EXPECT_EQ(module_version("1.0-a123456789012345678bcdefabcdefab"), "1.0-a123456789012345678bcdefabcdefab");
  EXPECT_EQ(module_version("1.0-a99345678901234567890defabcdefab"), "1.0-a993456789012345");
  EXPECT_EQ(module_version("1.0"), "1.0");
}

TEST(Modules, EnvironmentModulesLoadsAndUnloadsTheTclFile) {
  const std::string program = first_present({os::get_env("MODULES_CMD"), "/usr/lib/x86_64-linux-gnu/modulecmd.tcl",
                                             "/usr/share/Modules/libexec/modulecmd.tcl"});
  BLD_NEEDS(!program.empty() && has_bubblewrap(), "needs bubblewrap and Environment Modules (set MODULES_CMD)");
  check_module_tool(program);
}

TEST(Modules, LmodLoadsAndUnloadsTheLuaFile) {
  const std::string program =
      first_present({os::get_env("LMOD_CMD"), "/usr/share/lmod/lmod/libexec/lmod", "/opt/lmod/lmod/lmod/libexec/lmod"});
  BLD_NEEDS(!program.empty() && has_bubblewrap(), "needs bubblewrap and Lmod (set LMOD_CMD)");
  check_module_tool(program);
}

}  // namespace
}  // namespace bld::env
