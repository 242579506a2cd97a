#include "gpu/offload_bundle.hpp"

#include "gpu/scramble.hpp"
#include "os/process.hpp"
#include "support/testing.hpp"

namespace bld::gpu {
namespace {

// One text for each unit.
Strings listed(const Units& units) {
  Strings texts;
  for (const Unit& unit : units.all) {
    Strings archs;
    for (const DeviceCode& code : unit.codes) archs.push_back(code.arch);
    std::ranges::sort(archs);
    texts.push_back(join(archs, " "));
  }
  if (units.damaged) texts.emplace_back("damaged");
  return texts;
}

class OffloadBundles : public testing::Test {
 protected:
  void SetUp() override {
    BLD_NEEDS(os::run({{"sh", "-c", "type clang++-19 ld.lld-19 clang-offload-bundler-19"}}).ok(), "needs clang 19");
    os::write_file(dir / "k.hip", R"(struct dim3 { unsigned x, y, z; };
      extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
      __attribute__((global)) void KERNEL(int* p) { *p = 1; })");
  }

  void sh(const std::string& script) const {
    const std::string hip =
        "hip='clang++-19 -nogpulib -nogpuinc -fPIC k.hip'; two=--offload-arch=gfx942,gfx90a:xnack-;";
    os::run_checked({.argv = {"bash", "-ec", hip + script}, .cwd = dir.path()});
  }

  const os::TempDir dir;
};

TEST_F(OffloadBundles, AreReadInEveryFormThatClangWrites) {
  sh(R"($hip -DKERNEL=a $two -c -o plain.o; $hip -DKERNEL=b --offload-arch=gfx1030 --offload-compress -c -o packed.o
    gcc -shared packed.o plain.o -o both.so; ar rc both.a packed.o plain.o; $hip -DKERNEL=c $two -fgpu-rdc -c -o rdc.o
    $hip -DKERNEL=d $two --offload-device-only --offload-compress -c -o packed.hsaco
    $hip -DKERNEL=e --offload-arch=gfx90a:sramecc+:xnack- --offload-device-only --no-gpu-bundle-output -c -o raw.hsaco
    echo junk > junk.hsaco)");
  const std::string two = "gfx90a:xnack- gfx942";
  const std::map<std::string, Strings> expected{{"plain.o", {two}},           {"both.so", {"gfx1030", two}},
                                                {"both.a", {"gfx1030", two}}, {"rdc.o", {two}},
                                                {"packed.hsaco", {two}},      {"raw.hsaco", {"gfx90a:sramecc+:xnack-"}},
                                                {"junk.hsaco", {"damaged"}},  {"k.hip", {}}};
  for (const auto& [name, units] : expected) EXPECT_EQ(listed(read_offload_bundles(dir / name)), units) << name;
}

TEST_F(OffloadBundles, SurviveDamage) {
  sh("all=\"$hip -DKERNEL=a $two --offload-device-only -c\"; $all -o plain; $all --offload-compress -o packed");
  std::mt19937 random(1);
  for (const char* name : {"plain", "packed"}) {
    const std::string whole = os::read_file(dir / name);
    for (size_t size = 1; size < whole.size(); size += 7)
      ASSERT_TRUE(parse_offload_bundles(whole.substr(0, size)).damaged) << name << size;
    for (int round = 0; round < 2000; ++round) {
      std::string head = whole.substr(0, 256);
      scramble(head, random);
      ASSERT_LE(parse_offload_bundles(head + whole.substr(256)).all.size(), 1U) << name << round;
    }
  }
}

}  // namespace
}  // namespace bld::gpu
