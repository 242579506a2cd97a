#include "gpu/kind.hpp"
#include "support/testing.hpp"

namespace bld::gpu {
namespace {

using testing::HasSubstr;

TEST(CudaArch, SuffixesSurviveAndPtxIsForTheNewest) {
  const Strings archs = cuda().parse_archs({"12.0a", "sm_90", "100f", "9.0a", "90"});
  EXPECT_EQ(archs, (Strings{"90", "90a", "100f", "120a"}));
  EXPECT_EQ(cuda().arch_flags({"75", "90a"}),
            "-gencode arch=compute_75,code=sm_75 -gencode arch=compute_90a,code=sm_90a "
            "-gencode arch=compute_90,code=compute_90");
  const auto cmake_variables = [](const Strings& list) {
    Variables all = cuda().variables("", list, "");
    all.erase("NVCCFLAGS");
    return all;
  };
  EXPECT_EQ(cmake_variables({"75", "90a"}), (Variables{{"CUDAARCHS", "75-real;90a-real;90-virtual"}}));
  EXPECT_EQ(cmake_variables({"75", "100f"}), (Variables{{"CUDAARCHS", "75-real;100-virtual"},
                                                        {"CUDAFLAGS", "-gencode=arch=compute_100f,code=sm_100f"}}));
  for (const char* bad : {"90x", "9", "", "a", "1000", "9.00", "-90"}) {
    EXPECT_THAT(error_of([&] { cuda().parse_arch(bad); }), HasSubstr("not a CUDA architecture")) << bad;
  }
}

TEST(RocmArch, FeaturesAreSortedAndChecked) {
  EXPECT_EQ(rocm().parse_archs({"GFX90a:xnack-:sramecc+", "gfx1030", "gfx1030", "gfx11-generic"}),
            (Strings{"gfx1030", "gfx11-generic", "gfx90a:sramecc+:xnack-"}));
  for (const char* bad :
       {"", "gfx", "90", "gfx90a:", "gfx90a:xnack", "gfx90a:fast+", "gfx90a:xnack+:xnack-", "gfx90a;x"})
    EXPECT_THAT(error_of([&] { rocm().parse_arch(bad); }), HasSubstr("not a ROCm architecture")) << bad;
  EXPECT_THAT(error_of([] { rocm().require_compatible({"gfx90a", "gfx90a:xnack+"}); }), HasSubstr("does not take"));
  EXPECT_EQ(error_of([] { rocm().require_compatible({"gfx90a:xnack-", "gfx90a:xnack+", "gfx908"}); }), "(no error)");
}

TEST(RocmArch, AFeatureThatIsLeftOutMeansBothSettings) {
  const auto covers = [](const Strings& codes, const char* arch) {
    Unit unit;
    for (const auto& code : codes) unit.codes.push_back({.arch = code});
    return rocm().covers(unit, arch);
  };
  EXPECT_TRUE(covers({"gfx90a"}, "gfx90a:sramecc+:xnack-"));
  EXPECT_TRUE(covers({"gfx90a:xnack-", "gfx90a:xnack+"}, "gfx90a"));
  EXPECT_TRUE(covers({"gfx90a:xnack-"}, "gfx90a:sramecc+:xnack-"));
  EXPECT_FALSE(covers({"gfx90a:xnack-"}, "gfx90a"));
  EXPECT_FALSE(covers({"gfx90a:sramecc-"}, "gfx90a:sramecc+"));
  EXPECT_FALSE(covers({"gfx908"}, "gfx90a"));
}

TEST(GpuKinds, AListOfOneKindLeavesTheOtherAlone) {
  EXPECT_EQ(overlaid({"80", "90", "gfx90a"}, {"gfx1030"}), (Strings{"80", "90", "gfx1030"}));
}

}  // namespace
}  // namespace bld::gpu
