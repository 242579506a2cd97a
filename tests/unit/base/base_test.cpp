#include <random>

#include "base/hash.hpp"
#include "gpu/arch.hpp"
#include "isa/level.hpp"
#include "os/process.hpp"
#include "support/testing.hpp"

namespace bld {
namespace {

using testing::HasSubstr;

TEST(Error, ShowsPlaceCaretAndHint) {
  const Error error = Error::usage("unknown macro").at({"z.spec", 14, 3}, "\tx%y").note("in 'm'").hint("try z");
  EXPECT_EQ(error.render(),
            "z.spec:14:3: error: unknown macro\n   14 | \tx%y\n      | \t ^\nnote: in 'm'\nhint: try z\n");
  EXPECT_THAT(Error::usage("").at({"z.spec", 1, 3}, "é%").render(), HasSubstr("| é%\n      |  ^\n"));
}

TEST(Hash, FieldsCannotRunTogether) {
  EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_NE(hash_inputs({{"ab", "c"}}), hash_inputs({{"a", "bc"}}));
  // Installed packages are found by this value, so it must never change. It is the SHA-256 of "1:a2:bc".
  EXPECT_EQ(hash_inputs({{"a", "bc"}}), sha256("1:a2:bc").substr(0, 32));
}

TEST(Text, QuotedWordsReachTheShellUnchanged) {
  std::mt19937 random(1);
  Strings given(200);
  for (auto& word : given) {
    for (auto length = random() % 8; length > 0; --length) word += "a '\"$`\\\n*~;#!=\xe9"[random() % 15];
  }
  const std::string out = os::run_checked({{"/bin/sh", "-c", "printf '%s|' " + shell_join(given)}});
  EXPECT_EQ(out, join(given, "|") + "|");
}

TEST(Level, SpellingsAreSortedFromTheBaseline) {
  EXPECT_EQ(parse_levels({"V4", "x86_64_v2", "haswell", "x86-64-v2"}), (Strings{"x86-64-v2", "haswell", "x86-64-v4"}));
  EXPECT_THAT(error_of([] { parse_level("native"); }), HasSubstr("the levels are x86-64, "));
}

TEST(CudaArch, SuffixesSurviveAndPtxIsForTheNewest) {
  const Strings archs = gpu::parse_cuda_archs({"12.0a", "sm_90", "100f", "9.0a", "90"});
  EXPECT_EQ(archs, (Strings{"90", "90a", "100f", "120a"}));
  EXPECT_EQ(gpu::gencode_flags({"75", "90a"}),
            "-gencode arch=compute_75,code=sm_75 -gencode arch=compute_90a,code=sm_90a "
            "-gencode arch=compute_90,code=compute_90");
  EXPECT_EQ(gpu::cmake_cuda_archs({"75", "90a"}), "75-real;90a-real;90-virtual");
  for (const char* bad : {"90x", "9", "", "a", "1000", "9.00", "-90"}) {
    EXPECT_THAT(error_of([&] { gpu::parse_cuda_arch(bad); }), HasSubstr("not a CUDA architecture")) << bad;
  }
}

}  // namespace
}  // namespace bld
