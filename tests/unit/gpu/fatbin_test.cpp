#include "gpu/fatbin.hpp"

#include <cstring>
#include <random>

#include "elf/sections.hpp"
#include "gpu/scramble.hpp"
#include "os/process.hpp"
#include "support/cuda.hpp"
#include "support/testing.hpp"

namespace bld::gpu {
namespace {

// "elf sm_90a", in the file's order.
Strings our_codes(const Units& fatbins) {
  Strings codes;
  for (const auto& fatbin : fatbins.all) {
    for (const auto& code : fatbin.codes) {
      codes.push_back((code.form == DeviceCode::Form::kPortable ? "ptx sm_" : "elf sm_") + code.arch);
    }
  }
  return codes;
}

// From "Fatbin elf code:" and the "arch = sm_90a" below it.
Strings cuobjdump_codes(const std::string& report) {
  Strings codes;
  for (const auto& line : lines(report)) {
    if (line.starts_with("Fatbin ")) codes.push_back(words(line)[1]);
    if (line.starts_with("arch = ")) codes.back() += " " + words(line)[2];
  }
  return codes;
}

TEST(FatbinReader, AgreesWithCuobjdump) {
  const std::string nvcc = cuda_program("nvcc");
  const std::string cuobjdump = cuda_program("cuobjdump");
  BLD_NEEDS(!nvcc.empty() && !cuobjdump.empty(), "needs nvcc and cuobjdump");
  const os::TempDir dir;
  os::write_file(dir / "k.cu", kKernelSource);
  os::run_checked(
      {.argv = {"bash", "-ec",
                R"sh(codes='-gencode arch=compute_90,code=[sm_90,compute_90] -gencode arch=compute_90a,code=sm_90a'
      if $0 --list-gpu-code | grep -q sm_103; then codes+=' -gencode arch=compute_100f,code=sm_100f'; fi
      $0 -DKERNEL=a $codes -c k.cu -o a.o; $0 -DKERNEL=b -arch=sm_80 -Xfatbin -compress-all -dc k.cu -o b.o
      echo 'int main() {}' > m.cpp; $0 -arch=sm_80 m.cpp b.o -o linked; $0 m.cpp a.o -o program; ar rc both.a a.o b.o)sh",
                nvcc},
       .cwd = dir.path()});
  for (const char* name : {"a.o", "b.o", "program", "linked", "both.a"}) {
    const Units fatbins = read_fatbins(dir / name);
    const Strings expected = cuobjdump_codes(os::run_checked({{cuobjdump, "-all", dir / name}}));
    EXPECT_FALSE(fatbins.damaged || expected.empty()) << name;
    EXPECT_THAT(our_codes(fatbins), testing::UnorderedElementsAreArray(expected)) << name;
  }
}

std::string sample_container() {
  std::string bytes(16 + 2 * 72, '\0');
  const auto put = [&](size_t offset, std::uint32_t value) { std::memcpy(&bytes[offset], &value, sizeof value); };
  put(0, 0xba55ed50);
  put(4, 1U | 16U << 16U);
  put(8, 2 * 72);
  for (const std::uint32_t kind : {1U, 2U}) {
    const size_t entry = 16 + (kind - 1) * 72;
    put(entry, kind);
    put(entry + 4, 64);
    put(entry + 8, 8);
    put(entry + 28, 90);
  }
  return bytes;
}

TEST(FatbinReader, SurvivesDamage) {
  const std::string one = sample_container();
  const std::string two = one + std::string(8, '\0') + one;
  ASSERT_EQ(our_codes(parse_fatbins(two)), (Strings{"ptx sm_90", "elf sm_90", "ptx sm_90", "elf sm_90"}));
  for (size_t size = 1; size < one.size(); ++size) ASSERT_TRUE(parse_fatbins(one.substr(0, size)).damaged) << size;
  std::mt19937 random(1);
  for (int round = 0; round < 20000; ++round) {
    std::string bytes = two;
    scramble(bytes, random);
    ASSERT_LE(our_codes(parse_fatbins(bytes)).size(), bytes.size() / 64) << round;
  }
}

TEST(SectionReader, StaysInsideADamagedFile) {
  const os::TempDir dir;
  os::run_checked({.argv = {"bash", "-ec",
                            "echo 'int f;' > a.c; echo 'V { global: f; local: *; };' > v; gcc -c a.c; ar rc a.a a.o;"
                            "gcc -shared -nostdlib -Wl,-N,--build-id,--version-script=v a.o -o a.so"},
                   .cwd = dir.path()});
  ASSERT_EQ(elf::exported_symbols(dir / "a.so"), (Strings{"V@V", "f@V"}));
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = os::read_file(dir / (round % 2 == 0 ? "a.so" : "a.a"));
    scramble(bytes, random);
    os::write_file(dir / "bad", bytes);
    elf::visit_parts(dir / "bad", [&](const elf::Part& part) {
      elf::build_id(part);
      for (const auto& section : part.sections) ASSERT_TRUE(has_text(bytes, section.bytes)) << round;
    });
    elf::exported_symbols(dir / "bad");
  }
}

}  // namespace
}  // namespace bld::gpu
