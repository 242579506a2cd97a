#include "gpu/arch.hpp"
#include "support/testing.hpp"

namespace bld::gpu {
namespace {

using testing::HasSubstr;

TEST(CudaArch, SuffixesSurviveAndPtxIsForTheNewest) {
  const Strings archs = parse_cuda_archs({"12.0a", "sm_90", "100f", "9.0a", "90"});
  EXPECT_EQ(archs, (Strings{"90", "90a", "100f", "120a"}));
  EXPECT_EQ(gencode_flags({"75", "90a"}),
            "-gencode arch=compute_75,code=sm_75 -gencode arch=compute_90a,code=sm_90a "
            "-gencode arch=compute_90,code=compute_90");
  using Variables = std::map<std::string, std::string>;
  EXPECT_EQ(cmake_variables({"75", "90a"}), (Variables{{"CUDAARCHS", "75-real;90a-real;90-virtual"}}));
  EXPECT_EQ(cmake_variables({"75", "100f"}), (Variables{{"CUDAARCHS", "75-real;100-virtual"},
                                                        {"CUDAFLAGS", "-gencode=arch=compute_100f,code=sm_100f"}}));
  for (const char* bad : {"90x", "9", "", "a", "1000", "9.00", "-90"}) {
    EXPECT_THAT(error_of([&] { parse_cuda_arch(bad); }), HasSubstr("not a CUDA architecture")) << bad;
  }
}

}  // namespace
}  // namespace bld::gpu
