#include "audit/device_code.hpp"

#include "audit/fresh_tree.hpp"
#include "audit/tree_files.hpp"
#include "gpu/kind.hpp"
#include "support/cuda.hpp"

namespace bld::audit {
namespace {

using DeviceAudit = FreshTree;

enum Claim { kDeclared, kCompiled, kNone };

std::vector<Finding> audit_as(Claim claim, const fs::path& folder, const Strings& names, const Strings& archs) {
  return audit_device_code(folder, names, {"", archs, {}, 1, claim == kDeclared ? archs : Strings()},
                           std::vector<Call>(claim == kCompiled ? 1 : 0, {.compiler = "nvcc"}));
}

TEST_F(DeviceAudit, EveryUnitNeedsEveryArchitectureAndPtx) {
  const std::string nvcc = cuda_program("nvcc");
  BLD_NEEDS(!nvcc.empty(), "needs nvcc");
  const Strings archs{"80", "90a"};
  os::write_file(dir / "k.cu", kKernelSource);
  sh("nvcc=" + nvcc + "; all='" + gpu::cuda().arch_flags(archs) + R"sh('; cc="$nvcc -Xcompiler -fPIC k.cu"
    $cc -DKERNEL=a $all -c -o a.o
    $cc -DKERNEL=b -gencode arch=compute_90,code=sm_90 -c -o b.o
    $cc -DKERNEL=c $all -dc -o c.o
    prog host.o '' -c
    $nvcc -shared a.o -o tree/lib/good.so
    $nvcc -shared $all c.o -o tree/lib/good-rdc.so
    $nvcc -shared host.o -o tree/lib/host.so
    $nvcc -shared $all -Xfatbin -compress-all host.o -o tree/lib/host-compressed.so
    gcc -shared a.o b.o -o tree/lib/mixed.so; ar rc tree/lib/mixed.a a.o b.o host.o; cp b.o tree/lib/vendor.o
    echo junk > junk; objcopy --add-section .nv_fatbin=junk host.o tree/lib/damaged.o)sh");
  const std::string lacks = "no machine code for sm_80, sm_90a and no PTX for compute_90";
  expect_findings(audit_device_code(input.tree, os::regular_files(input.tree), {"", archs, {"lib/vendor*"}}, {}),
                  {"error lib/damaged.o: cannot be read", "error lib/mixed.a: " + lacks + " in b.o (found: sm_90)",
                   "error lib/mixed.so: " + lacks + " in 1 of its 2 units", "allowed lib/vendor.o: ## DISPATCHES"});
  const auto good_for = [&](const Strings& wanted, Claim claim) {
    return audit_as(claim, input.tree / "lib", {"good.so"}, wanted);
  };
  expect_findings(good_for({"80", "100"}, kDeclared), {"error good.so: sm_100 and no PTX"});
  expect_findings(good_for({"80", "100"}, kCompiled), {"error good.so: pass %{nvcc_flags_cuda_archs}"});
  expect_findings(good_for({"80", "100"}, kNone), {"warning good.so: sm_100 and no PTX"});
  expect_findings(good_for({}, kCompiled), {"warning : not checked without --cuda-archs"});
}

TEST_F(DeviceAudit, NoDeviceCodeAtAllIsAWarning) {
  sh("lib tree/lib/a.so ''");
  const Strings files = os::regular_files(input.tree);
  expect_findings(audit_as(kDeclared, input.tree, files, {"90"}), {"warning : no file holds device code"});
  expect_findings(audit_as(kNone, input.tree, files, {"90"}), {});
  expect_findings(audit_as(kDeclared, input.tree, files, {}), {});
}

}  // namespace
}  // namespace bld::audit
