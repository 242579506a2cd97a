#include "env/stack.hpp"
#include "isa/cpu.hpp"

namespace bld::env {
namespace {

constexpr const char* kLoader = "/lib64/ld-linux-x86-64.so.2";

void write_chooser(const Stack& stack, const Manifest& package, const std::string& answer) {
  os::write_file(fs::path(stack.prefix(package)) / kLevelChooser, "#!/bin/sh\necho " + answer + "\n", 0755);
}

// Gives each level a library that names it, with the hwcaps links. Returns a program that prints what it loaded.
std::string build_witness(const Stack& stack, const Manifest& package) {
  const fs::path prefix = stack.prefix(package);
  os::write_file(stack.temp / "which.c", "const char *which(void) { return LEVEL; }\n");
  os::write_file(stack.temp / "main.c",
                 "#include <stdio.h>\nconst char *which(void);\nint main() { puts(which()); }\n");
  fs::create_directories(prefix / "lib/glibc-hwcaps");
  for (const Artifact& artifact : package.variants) {
    const fs::path lib = package.tree(prefix, artifact.level) / "lib";
    os::run_checked({.argv = {"gcc", "-shared", "-fPIC", "-DLEVEL=\"" + artifact.level + "\"", stack.temp / "which.c",
                              "-o", lib / "libwhich.so"}});
    if (lib != prefix / "lib") fs::create_symlink(lib, prefix / "lib/glibc-hwcaps" / artifact.level);
  }
  os::run_checked(
      {.argv = {"gcc", stack.temp / "main.c", "-L", prefix / "lib", "-lwhich", "-o", stack.temp / "witness"}});
  return stack.temp / "witness";
}

TEST(Levels, TheRealLoaderTakesThePinnedLevel) {
  BLD_NEEDS(has_shells() && isa::can_run("x86-64-v3"), "needs dash, tcsh, fish and an x86-64-v3 machine");
  for (const Strings& levels : {Strings{"x86-64", "x86-64-v2"}, Strings{"x86-64-v2", "x86-64-v3", "x86-64-v4"},
                                Strings{"x86-64-v3", "x86-64-v4"}}) {
    Stack stack;
    const Manifest& package = stack.add("z", levels);
    const std::string witness = build_witness(stack, package);
    const auto loaded = [&](const os::Environment& env) { return os::run_checked({.argv = {witness}, .env = env}); };
    Strings runnable = levels;
    std::erase_if(runnable, [](const std::string& level) { return !isa::can_run(level); });

    for (const char* shell : {"dash", "tcsh", "fish"}) {
      os::Environment env = stack.load(shell, stack.all());
      EXPECT_EQ(loaded(env), runnable.back() + "\n") << shell;
      // Each pin starts from the one before: up, and down again.
      Strings pins = runnable;
      pins.push_back(levels[0]);
      for (const auto& level : pins) {
        env = stack.load(shell, stack.all(level), env);
        EXPECT_EQ(loaded(env) + env["BLD_LEVEL"] + split(env["PATH"], ':')[0],
                  level + "\n" + level + (package.tree(stack.prefix(package), level) / "bin").string())
            << shell;
      }
    }
  }
}

TEST(Levels, APinKeepsTheUsersTunables) {
  BLD_NEEDS(has_shells(), "needs dash, tcsh and fish");
  const std::vector<Strings> cases{
      {"v3", "", "glibc.cpu.hwcaps=-AVX512CD"},
      {"haswell", "glibc.malloc.perturb=1", "glibc.malloc.perturb=1:glibc.cpu.hwcaps=-AVX512CD"},
      {"sandybridge", "glibc.cpu.hwcaps=-ERMS,-AVX512CD:glibc.a=1", "glibc.a=1:glibc.cpu.hwcaps=-ERMS,-MOVBE"},
      {"v4", "glibc.cpu.hwcaps=-MOVBE", ""}};
  const Stack stack;
  for (const char* shell : {"dash", "tcsh", "fish"}) {
    for (const Strings& item : cases) {
      expect_values(stack.load(shell, stack.all(item[0]), {{"GLIBC_TUNABLES", item[1]}}), {{"GLIBC_TUNABLES", item[2]}},
                    shell);
    }
  }
}

TEST(Levels, ABuildMasksTheLevelsAboveItsOwn) {
  const std::map<std::string, std::string> cases{
      {"v2", "glibc.cpu.hwcaps=-MOVBE"}, {"v3", "glibc.cpu.hwcaps=-AVX512CD"}, {"v4", ""}};
  const Stack stack;
  for (const auto& [level, tunables] : cases) {
    Selection selection = stack.all(level);
    selection.for_build = true;
    selection.level_runs_here = true;
    expect_values(stack.load("bash", selection), {{"GLIBC_TUNABLES", tunables}}, level);
  }
}

TEST(Levels, ABuildSeesTheTreesOfItsLevelButRunsOnlyWhatTheMachineCan) {
  Stack stack;
  Manifest& z = stack.add("z", {"x86-64-v2", "x86-64-v4"}, {"bin", "lib", "lib/pkgconfig"});
  z.env = {{"SETV", "SHARE", "${BLD_PREFIX}/share"}, {"+PATH", "PATH", "${BLD_PREFIX}/bin"}};
  append(z.variants[1].library_dirs, {"lib/plugins", "lib/stubs"});
  write_chooser(stack, z, "");
  const std::string plain = stack.prefix(stack.add("plain", {"x86-64-v2"}, {"share"}));
  const std::string prefix = stack.prefix(z);
  const std::string v4 = prefix + "/variants/x86-64-v4";
  Selection selection = stack.all("x86-64-v4");
  selection.for_build = true;
  for (const bool runs : {true, false}) {
    selection.level_runs_here = runs;
    expect_values(stack.load("bash", selection),
                  {{"Z_ROOT", v4},
                   {"Z_X86_64_V2_ROOT", prefix},
                   {"PLAIN_ROOT", plain},
                   {"SHARE", v4 + "/share"},
                   {"PKG_CONFIG_PATH", v4 + "/lib/pkgconfig"},
                   {"_CMSBUILD_BUILD_ENV_", "1"},
                   {"BLD_LEVEL", runs ? "x86-64-v4" : ""},
                   {"LD_LIBRARY_PATH", runs ? v4 + "/lib:" + v4 + "/lib/plugins" : prefix + "/lib"},
                   {"PATH", (runs ? v4 + "/bin:" + v4 : prefix + "/bin:" + prefix) + "/bin:" + kUserPath}},
                  runs ? "a native build" : "a build above the machine");
  }
}

TEST(Levels, ANamedLevelIsChosenWhenTheEnvironmentIsLoaded) {
  BLD_NEEDS(has_shells(), "needs dash, tcsh and fish");
  Stack stack(kOddRoot);
  const Manifest& z = stack.add("z", {"x86-64-v2", "haswell", "skylake-avx512"});
  stack.install();
  const std::string lib = stack.prefix(z) + "/lib";
  for (const std::string answer : {"haswell", ""}) {
    write_chooser(stack, z, answer);
    const os::Environment expected{
        {"LD_LIBRARY_PATH", answer.empty() ? lib : stack.prefix(z) + "/variants/haswell/lib:" + lib}};
    for (const char* shell : {"dash", "tcsh"}) expect_values(stack.source(shell, z), expected, shell);
    for (const char* shell : {"bash", "tcsh", "fish"}) expect_values(stack.load(shell, stack.all()), expected, shell);
  }
}

TEST(Levels, AProfileNamesAVariantOnlyWhereTheLoaderCannotChoose) {
  BLD_NEEDS(has_bubblewrap(), "needs bubblewrap");
  Stack stack;
  const Manifest& z = stack.add("z", {"x86-64-v2", "x86-64-v3"});
  stack.install();
  write_chooser(stack, z, "x86-64-v3");
  const std::string lib = stack.prefix(z) + "/lib";
  expect_values(stack.source("bash", z), {{"LD_LIBRARY_PATH", lib}}, "this loader");

  // A loader from before hwcaps does not know --help either.
  os::write_file(stack.temp / "ld.so", replace_all(os::read_file(kLoader), "--help", "--hxlp"), 0755);
  stack.wrapper = with_file(stack.temp / "ld.so", fs::canonical(kLoader));
  expect_values(stack.source("bash", z), {{"LD_LIBRARY_PATH", stack.prefix(z) + "/variants/x86-64-v3/lib:" + lib}},
                "an old loader");
}

}  // namespace
}  // namespace bld::env
