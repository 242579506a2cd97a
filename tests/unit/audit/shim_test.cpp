#include <random>

#include "audit/workshop.hpp"
#include "platform/compilers.hpp"

namespace bld::audit {
namespace {

using testing::HasSubstr;

constexpr const char* kNeedsV3 = "#if !defined __AVX2__ || defined __AVX512F__\n#error not v3\n#endif\nint main() {}\n";

// Puts a compiler first in PATH that prints its arguments.
void add_echoing_compiler(Workshop& shop, const std::string& name) {
  os::write_file(shop.top / "fake/bin" / name, "#!/bin/sh\nprintf '[%s]' \"$@\"\n", 0755);
  shop.request.program_dirs.insert(shop.request.program_dirs.begin(), {shop.top / "fake/bin", shop.top / "fake/bin"});
}

TEST(Shim, KnowsCompilersByName) {
  for (const char* name :
       {"cc", "g++-12", "x86_64-conda-linux-gnu-gfortran", "aarch64-linux-gnu-gcc", "clang++-14.0", "nvcc"}) {
    EXPECT_TRUE(platform::compiler_family(name)) << name;
  }
  for (const char* name : {"gcc-ar", "gcc-ar-12", "c++filt", "clang-tidy-14", "riscv64-linux-gnu-gcc", "ccache", ""}) {
    EXPECT_FALSE(platform::compiler_family(name)) << name;
  }
}

TEST(Shim, EditsCalls) {
  Workshop shop("x86-64-v2");
  shop.request.drop_flags = {"-Werror*", "-march=native", "-g", "-gencode=*_70"};
  add_echoing_compiler(shop, "gcc");
  add_echoing_compiler(shop, "nvcc");
  shop.write("kept.rsp", "-march=haswell -c a.c");
  shop.write("outer.rsp", "'-DA=x y' @inner.rsp -DB=\\\"q\\\"");
  shop.write("inner.rsp", "-g\n-c a.c");
  shop.write("loop.rsp", "@loop.rsp");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"gcc -c a.c", "[-march=x86-64-v2][-c][a.c]"},
      {"gcc -march=x86-64 -c a.c", "[-march=x86-64][-c][a.c]"},
      {"gcc -march=native -Werror=vla -c a.c -g", "[-march=x86-64-v2][-c][a.c]"},
      {"gcc a.o -o -g '-DX=$(y) z' ''", "[-march=x86-64-v2][a.o][-o][-g][-DX=$(y) z][]"},
      {"gcc -xc -", "[-march=x86-64-v2][-xc][-]"},
      {"gcc -m32 -c a.c", "[-m32][-c][a.c]"},
      {"gcc -target nvptx64 -c a.c", "[-target][nvptx64][-c][a.c]"},
      {"gcc -E a.c", "[-E][a.c]"},
      {"gcc -v -I dir", "[-v][-I][dir]"},
      {"gcc @kept.rsp", "[@kept.rsp]"},
      {"gcc @outer.rsp", "[-march=x86-64-v2][-DA=x y][-c][a.c][-DB=\"q\"]"},
      {"gcc @loop.rsp @missing", "[-march=x86-64-v2][@loop.rsp][@missing]"},
      {"nvcc -c a.cu -Werror all-warnings", "[-Xcompiler][-march=x86-64-v2][-c][a.cu]"},
      {"nvcc -Xcompiler -g,-march=haswell,-Wall a.cu", "[-Xcompiler][-march=haswell,-Wall][a.cu]"},
      {"nvcc -Xcompiler=-march=native -gencode arch=compute_70,code=sm_70 a.cu",
       "[-Xcompiler][-march=x86-64-v2][a.cu]"},
      {"nvcc -ptx --options-file inner.rsp", "[-ptx][-c][a.c]"},
  };
  for (const auto& [command, expected] : cases) EXPECT_EQ(shop.run(command).out, expected) << command;
}

// By their manuals: all take -march, and Intel's also name a CPU with -x, which overrides it.
TEST(Shim, GivesTheLevelToOtherCompilers) {
  Workshop shop("x86-64-v3");
  const Strings names{"flang", "flang-new-19", "amdclang++", "icx", "icpx", "ifx"};
  for (const auto& name : names) add_echoing_compiler(shop, name);
  add_echoing_compiler(shop, "rustc");
  for (const auto& name : names) EXPECT_EQ(shop.run(name + " -c a.c").out, "[-march=x86-64-v3][-c][a.c]") << name;
  EXPECT_EQ(shop.run("icx -xCORE-AVX2 -c a.c").out, "[-xCORE-AVX2][-c][a.c]");
  EXPECT_THAT(shop.run("rustc a.rs").out, HasSubstr("target-cpu=x86-64-v3"));
  EXPECT_EQ(shop.run("rustc -C target-cpu=haswell a.rs").out, "[-C][target-cpu=haswell][a.rs]");
}

TEST(Shim, ReachesRealCompilersByAnyPathInTheSandbox) {
  BLD_NEEDS(has_sandbox() && has_host_program("clang++") && has_host_program("gfortran"),
            "needs bwrap, clang, gfortran");
  Workshop shop("x86-64-v3", true);
  shop.write("a.c", kNeedsV3);
  shop.write("b.cc", "#include <stddef.h>\n#ifdef __AVX2__\nint main() { delete new int; }\n#endif\n");
  shop.write("c.F90", "end\n");
  const os::Result result = shop.run(R"(
    env -i PATH=/usr/bin /usr/bin/cc -c a.c
    gcc -flto -O2 a.c -o lto
    $(command -v clang++) -Werror -c b.cc && clang++ -Werror b.o -o b
    gfortran -c c.F90)");
  ASSERT_TRUE(result.ok()) << result.out;
  Strings commands;
  for (const Call& call : shop.calls()) commands.push_back(call.command());
  EXPECT_EQ(commands, (Strings{"cc -march=x86-64-v3 -c a.c", "gcc -march=x86-64-v3 -flto -O2 a.c -o lto",
                               "clang++ -march=x86-64-v3 -Werror -c b.cc", "clang++ -march=x86-64-v3 -Werror b.o -o b",
                               "gfortran -march=x86-64-v3 -ffree-line-length-none -c c.F90"}));
}

TEST(Shim, ReachesNvccBehindAWrapperScript) {
  BLD_NEEDS(has_sandbox(), "needs bwrap");
  if (!has_host_program("nvcc")) GTEST_SKIP() << "needs nvcc";
  Workshop shop("x86-64-v3", true);
  shop.write("a.c", kNeedsV3);
  const os::Result result = shop.run("$(command -v nvcc) -c a.c; nvcc --dryrun -x cu a.c");
  EXPECT_TRUE(result.ok()) << result.out;
  EXPECT_THAT(result.out, testing::Not(HasSubstr("bld-shim")));
  EXPECT_EQ(shop.calls().size(), 2U);
}

TEST(Shim, ReachesTheCompilerOfADependency) {
  BLD_NEEDS(has_sandbox(), "needs bwrap");
  Workshop shop("x86-64-v3", true);
  fs::create_directories(shop.top / "dep/bin");
  fs::copy_file("/bin/echo", shop.top / "dep/bin/gcc-99");
  shop.mounts.push_back({sandbox::Mount::Kind::kReadOnly, shop.top / "dep", "/sw/dep"});
  shop.request.program_dirs.emplace_back(shop.top / "dep/bin", "/sw/dep/bin");
  EXPECT_EQ(shop.run("/sw/dep/bin/gcc-99 a.c").out, "-march=x86-64-v3 a.c\n");
}

TEST(Shim, ProbesAnswerAsWithoutIt) {
  BLD_NEEDS(has_sandbox() && has_host_program("clang"), "needs bwrap and clang");
  const std::string probes = R"(
    gcc -v; cc --version; g++ -print-search-dirs; /usr/bin/gcc -print-prog-name=cc1; gcc -dumpmachine
    gcc || echo "status $?"; gcc -qversion || echo "status $?"
    echo __SSE4_2__ | gcc -E -P -; clang -print-resource-dir)";
  for (const bool sandboxed : {false, true}) {
    const Workshop shop("x86-64-v3", sandboxed);
    const std::string script = probes + (sandboxed ? "; command -v gcc" : "");
    EXPECT_EQ(shop.run(script).out, shop.run(script, false).out);
  }
  const Workshop shop("x86-64-v3", true);
  shop.write("a.c", kNeedsV3);
  const os::Result verbose = shop.run("gcc -v a.c; clang -v a.c");
  EXPECT_TRUE(verbose.ok());
  EXPECT_THAT(verbose.out, testing::Not(HasSubstr("bld-shim")));
}

TEST(Shim, RecordsParallelCallsAndSaysWhenItCannot) {
  Workshop shop("x86-64");
  add_echoing_compiler(shop, "gcc");
  ASSERT_TRUE(shop.run("for i in {1..40}; do gcc -c $i.c -D$(printf %09000d $i) & done; wait").ok());
  const std::vector<Call> calls = shop.calls();
  EXPECT_EQ(calls.size(), 40U);
  for (const Call& call : calls) EXPECT_EQ(std::stoi(call.sources.at(0)), std::stoi(call.arguments.back().substr(2)));
  EXPECT_THAT(shop.run("mkdir ../shim/calls; gcc -c a.c").out, HasSubstr("cannot write the record"));
  EXPECT_FALSE(fs::exists(shop.request.folder / shim_format::kWholeMark));
}

TEST(Shim, ATornRecordSpoilsNoOther) {
  Workshop shop("x86-64");
  add_echoing_compiler(shop, "gcc");
  ASSERT_TRUE(shop.run("gcc -c a.c").ok());
  const std::string record = os::read_file(shop.request.folder / "calls");
  for (size_t length = 0; length + 2 < record.size(); ++length) {
    const std::vector<Call> calls = parse_calls(record + record.substr(0, length) + record);
    ASSERT_EQ(calls.size(), 2U) << length;
    EXPECT_EQ(calls[1].command(), "gcc -march=x86-64 -c a.c");
  }
  EXPECT_THAT(error_of([&] { parse_calls(replace_all(record, "B1", "B2")); }), HasSubstr("format 2"));
}

TEST(Shim, LongResponseFilesKeepAnyText) {
  Workshop shop("x86-64");
  shop.request.drop_flags = {"-DDROPPED"};
  std::mt19937 random(7);
  std::string text;
  std::string escaped;
  for (int i = 0; i < 200; ++i) {
    text += "ab '\"$@"[random() % 7];
    escaped += std::string("\\") + text.back();
  }
  std::string padding;
  for (int i = 0; i < 120; ++i) padding += " -L" + std::string(1000, 'x');
  shop.write("a.rsp", "-DDROPPED -c a.c -o o" + escaped + padding);
  shop.write("a.c", "#ifdef DROPPED\n#error\n#endif\n");
  EXPECT_EQ(shop.run("gcc @a.rsp").out, "");
  EXPECT_TRUE(fs::exists(shop.build / ("o" + text)));
}

TEST(Shim, AKilledCompilerLooksKilled) {
  Workshop shop("x86-64");
  add_echoing_compiler(shop, "gcc");
  os::write_file(shop.top / "fake/bin/gcc", "#!/bin/sh\nkill -KILL $$\n", 0755);
  EXPECT_THAT(shop.run("gcc -c a.c || echo status $?").out,
              testing::AllOf(HasSubstr("Killed"), HasSubstr("status 137")));
}

TEST(Shim, CacheHitsSurviveAnotherWorkFolderButNotAnotherLevel) {
  BLD_NEEDS(has_sandbox(), "needs bwrap");
  const os::TempDir cache;
  const int calls = has_host_program("nvcc") ? 2 : 1;
  const auto hits_and_misses = [&](const std::string& level) {
    Workshop shop(level, true);
    shop.request.caches = {cache.path()};
    shop.request.moving_words = {"out=" + shop.out.string()};
    shop.write("a.c", "int f(void) { return 1; }\n");
    const os::Result result =
        shop.run(std::string("gcc -g -DPREFIX=$OUT -c $PWD/a.c; cp a.c conftest.c; gcc -c conftest.c") +
                 (calls == 2 ? "; nvcc -c a.c" : ""));
    EXPECT_TRUE(result.ok()) << result.out;
    std::pair counts(0, 0);
    for (const Call& call : read_calls(shop.request.folder)) {
      counts = {counts.first + (call.cache == "hit" ? 1 : 0), counts.second + (call.cache == "miss" ? 1 : 0)};
    }
    return counts;
  };
  EXPECT_EQ(hits_and_misses("x86-64-v2"), std::pair(0, calls));
  EXPECT_EQ(hits_and_misses("x86-64-v2"), std::pair(calls, 0));
  EXPECT_EQ(hits_and_misses("x86-64-v3"), std::pair(0, calls));
}

}  // namespace
}  // namespace bld::audit
