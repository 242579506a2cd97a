#include <random>

#include "env/stack.hpp"
#include "env/steps.hpp"

namespace bld::env {
namespace {

// `app` on `base-lib`, with every kind of INITENV line.
const Manifest& add_two_packages(Stack& stack) {
  stack.add("base-lib", {"x86-64-v2", "x86-64-v3"}, {"bin", "lib", "lib/pkgconfig", "share/man"}).env = {
      {"SETV", "SITE", "site"}, {"+PATH", "MANPATH", "${BLD_PREFIX}/share/man"}};
  Manifest& app = stack.add("app", {"x86-64-v2"}, {"bin", "site"});
  app.env = {{"+PATH", "PLUGINS", "${BLD_PREFIX}/${SITE}"},
             {"+PATH", "PLUGINS", "${BLD_PREFIX}/absent"},
             {"SET", "TEXT", "$(id) `id` 'a' \"b\" !c \\ * $ ${ $NEVER_SET|$BASE_LIB_VERSION"},
             {"SET", "V3", "$BASE_LIB_X86_64_V3_ROOT"},
             {"SET", "WHO", "$APP_ROOT $APP_REVISION $APP_CATEGORY ${BLD_ROOT}"},
             {"UNSET", "OLD", ""}};
  stack.install();
  return app;
}

os::Environment values_of_two_packages(const Stack& stack) {
  const std::string base = stack.prefix(stack.packages[0]);
  const std::string app = stack.prefix(stack.packages[1]);
  return {{"PATH", app + "/bin:" + base + "/bin:" + kUserPath},
          {"LD_LIBRARY_PATH", base + "/lib"},
          {"PKG_CONFIG_PATH", base + "/lib/pkgconfig"},
          {"CMAKE_PREFIX_PATH", base},
          {"MANPATH", base + "/share/man:"},
          {"PLUGINS", app + "/site"},
          {"TEXT", "$(id) `id` 'a' \"b\" !c \\ * $ ${ |1.2-abc"},
          {"V3", base + "/variants/x86-64-v3"},
          {"WHO", app + " 1 external " + stack.root.string()},
          {"OLD", ""},
          {"SITE", ""},
          {"BASE_LIB_X86_64_V3_ROOT", ""},
          {"_BLD_PREPEND", ""}};
}

TEST(Script, GivesTheSameInEveryShellWhateverTheRootAndAlsoTwice) {
  BLD_NEEDS(has_shells(), "needs dash, tcsh and fish");
  Stack stack(kOddRoot);
  const Manifest& app = add_two_packages(stack);
  os::Environment expected = values_of_two_packages(stack);
  expected["APP_ROOT"] = stack.prefix(app);
  for (const char* shell : {"dash", "bash", "tcsh", "fish"}) {
    const os::Environment once = stack.load(shell, stack.all(), {{"OLD", "x"}});
    expect_values(once, expected, shell);
    expect_values(stack.load(shell, stack.all(), once), expected, std::string(shell) + " again");
  }
}

TEST(Profile, LoadsTheDependenciesWhateverTheRootAndAlsoTwice) {
  BLD_NEEDS(has_shells(), "needs dash, tcsh and fish");
  Stack stack(kOddRoot);
  const Manifest& app = add_two_packages(stack);
  for (const char* shell : {"dash", "bash", "tcsh"}) {
    const os::Environment once = stack.source(shell, app, {{"OLD", "x"}});
    expect_values(once, values_of_two_packages(stack), shell);
    expect_values(stack.source(shell, app, once), values_of_two_packages(stack), std::string(shell) + " again");
  }
}

TEST(Profile, LeavesTheDependenciesAloneInABuildOrIfTheSpecSaysSo) {
  BLD_NEEDS(has_shells(), "needs dash, tcsh and fish");
  Stack stack;
  stack.add("base");
  const Manifest& app = stack.add("app");
  Manifest& lone = stack.add("lone");
  lone.auto_dependencies = false;
  stack.install();
  for (const char* shell : {"dash", "tcsh"}) {
    expect_values(stack.source(shell, app, {{"_CMSBUILD_BUILD_ENV_", "1"}}),
                  {{"LD_LIBRARY_PATH", stack.prefix(app) + "/lib"}}, shell);
    expect_values(stack.source(shell, lone), {{"LD_LIBRARY_PATH", stack.prefix(lone) + "/lib"}}, shell);
  }
}

TEST(Script, MovesAFolderToTheFrontAndKeepsTheUsersOthers) {
  BLD_NEEDS(has_shells(), "needs dash, tcsh and fish");
  Stack stack;
  const std::string lib = stack.prefix(stack.add("z")) + "/lib";
  for (const char* shell : {"dash", "tcsh", "fish"}) {
    expect_values(stack.load(shell, stack.all(), {{"LD_LIBRARY_PATH", "/my libs:" + lib + ":" + lib + "64"}}),
                  {{"LD_LIBRARY_PATH", lib + ":/my libs:" + lib + "64"}}, shell);
  }
}

TEST(Script, AStepSeesTheSearchPathsAndVariablesOfItsOwnTurn) {
  BLD_NEEDS(has_shells(), "needs dash, tcsh and fish");
  Stack stack;
  stack.add("app").env = {{"SETV", "D", "/usr"},  {"+PATH", "P", "$D"},   {"+PATH", "P", "/absent"},
                          {"SETV", "D", "/etc"},  {"+PATH", "P", "$D"},   {"SET", "SEEN", "$P"},
                          {"+PATH", "P", "/dev"}, {"+PATH", "P", "/usr"}, {"+PATH", "NONE", "/absent:/absent2"}};
  for (const char* shell : {"dash", "tcsh", "fish"}) {
    const os::Environment loaded = stack.load(shell, stack.all());
    expect_values(loaded, {{"SEEN", "/etc:/usr"}, {"P", "/usr:/dev:/etc"}}, shell);
    EXPECT_FALSE(loaded.contains("NONE")) << shell;
  }
}

TEST(Script, AddsTheFoldersOfASystemPackageOnlyOutsideUsr) {
  BLD_NEEDS(has_shells(), "needs dash, tcsh and fish");
  Stack stack;
  const std::string opt = stack.temp / "opt";
  fs::create_directories(opt + "/bin");
  fs::create_directories(opt + "/lib64");
  Selection selection = stack.all();
  selection.system = {{"cuda", "13.0", "", "", opt}, {"gcc", "12.2", "", "", "/usr"}};
  Manifest& app = stack.add("app", {"x86-64"}, {"share"});
  app.dependencies = selection.system;
  stack.install();
  const os::Environment paths{{"PATH", opt + "/bin:" + kUserPath}, {"LD_LIBRARY_PATH", opt + "/lib64"}};
  for (const char* shell : {"dash", "tcsh"}) expect_values(stack.source(shell, app), paths, shell);
  const os::Environment loaded = stack.load("dash", selection);
  expect_values(loaded, paths, "script");
  expect_values(loaded, {{"GCC_ROOT", ""}, {"CUDA_ROOT", opt}, {"CUDA_VERSION", "13.0"}}, "script");
}

TEST(Script, RunsCommandsAndAliasesInTheirOwnShells) {
  BLD_NEEDS(has_shells(), "needs dash, tcsh and fish");
  Stack stack("a b");
  Manifest& app = stack.add("app");
  app.env = {{"CMD_SH", "export", "SEEN=\"sh ${BLD_PREFIX}\""},
             {"CMD_CSH", "setenv", "SEEN \"csh ${BLD_PREFIX}\""},
             {"ALIAS_SH", "mark", "export MARK=$APP_VERSION"},
             {"ALIAS_CSH", "mark", "setenv MARK $APP_VERSION"}};
  expect_values(stack.load("dash", stack.all(), {}, "mark"), {{"SEEN", "sh " + stack.prefix(app)}, {"MARK", "1.2-abc"}},
                "dash");
  expect_values(stack.load("tcsh", stack.all(), {}, "mark"),
                {{"SEEN", "csh " + stack.prefix(app)}, {"MARK", "1.2-abc"}}, "tcsh");
  expect_values(stack.load("fish", stack.all()), {{"SEEN", ""}, {"APP_VERSION", "1.2-abc"}}, "fish");
}

TEST(Script, SourcesAProfileThatThePackageWroteItself) {
  Stack stack;
  Manifest& data = stack.add("data", {"x86-64"}, {"bin"});
  data.variants[0].files.push_back({"etc/profile.d/init.sh", FileEntry::Type::kText});
  os::write_file(stack.prefix(data) + "/etc/profile.d/init.sh", "DATA_ROOT=/elsewhere\n");
  stack.install();
  expect_values(stack.load("bash", stack.all()), {{"DATA_ROOT", "/elsewhere"}, {"PATH", kUserPath}}, "bash");
  EXPECT_TRUE(profile_files(data, stack.root).contains("etc/profile.d/init.csh"));
}

TEST(Script, AnEditedProfileKeepsItsDependenciesPinned) {
  Stack stack;
  const std::string base = stack.prefix(stack.add("base", {"x86-64", "x86-64-v2"}));
  Manifest& app = stack.add("app", {"x86-64"}, {"bin"});
  stack.install();
  os::append_file(stack.prefix(app) + "/etc/profile.d/init.sh", "export EDITED=1\n");
  app.variants[0].files.push_back({"etc/profile.d/init.sh", FileEntry::Type::kText});
  expect_values(stack.load("bash", stack.all("x86-64-v2")),
                {{"EDITED", "1"}, {"LD_LIBRARY_PATH", base + "/variants/x86-64-v2/lib"}}, "bash");
}

TEST(Script, RefusesWhatCannotBeAVariableOrAShell) {
  Stack stack;
  stack.add("app").env = {{"SET", "A;B", "1"}};
  EXPECT_THAT(error_of([&] { script(Shell::kSh, stack.all()); }), HasSubstr("invalid line '## INITENV SET A;B'"));
  EXPECT_THAT(error_of([] { parse_shell("pwsh"); }), HasSubstr("sh, csh and fish"));
  EXPECT_EQ(parse_shell("/bin/tcsh"), Shell::kCsh);
}

TEST(Script, ASearchPathTooLongForTheKernelLeavesOutThePadding) {
  Stack stack;
  for (int i = 0; i < 70; ++i) stack.add("p" + std::to_string(i), {"x86-64"}, {i == 0 ? "lib" : "bin"});
  Selection selection = stack.all();
  selection.for_build = true;
  selection.root /= std::string(2000, 'x');
  EXPECT_THAT(error_of([&] { script(Shell::kSh, selection); }), HasSubstr("PATH would have"));

  selection.plain_root = stack.root;
  const os::Environment env = stack.run("bash", script(Shell::kSh, selection));
  EXPECT_THAT(env.at("PATH"), testing::StartsWith(stack.prefix(stack.packages.back()) + "/bin:"));
  EXPECT_THAT(env.at("LD_LIBRARY_PATH"), testing::StartsWith(selection.root.string()));
  EXPECT_THAT(env.at("P1_ROOT"), testing::StartsWith(selection.root.string()));
}

// The expected text is built together with the value, piece by piece.
TEST(Script, KeepsRandomTextAsText) {
  BLD_NEEDS(has_shells(), "needs dash, tcsh and fish");
  const Strings literals =
      split("a| |  |\t|'|\"|\\|`|!|!!|*|?|~|#|;|&|(|)|{|}|[|]|%|-|=|:h|$ |$(|${ |$1|\xc3\xa9", '|');
  std::mt19937 random(7);
  Stack stack;
  Manifest& app = stack.add("app");
  os::Environment expected;
  for (int i = 0; i < 150; ++i) {
    EnvStep& line = app.env.emplace_back(EnvStep{"SET", "V" + std::to_string(i), ""});
    for (auto count = random() % 7; count > 0; --count) {
      const bool reference = random() % 8 == 0;
      const std::string& literal = literals[random() % literals.size()];
      line.value += reference ? "${GIVEN}" : literal;
      expected[line.variable] += reference ? kOddRoot : literal;
    }
  }
  for (const char* shell : {"bash", "tcsh", "fish"}) {
    expect_values(stack.load(shell, stack.all(), {{"GIVEN", kOddRoot}}), expected, shell);
  }
}

}  // namespace
}  // namespace bld::env
