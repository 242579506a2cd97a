#include <dlfcn.h>

#include <random>

#include "isa/arm_encodings.hpp"
#include "isa/instruction_set.hpp"
#include "isa/level.hpp"
#include "os/process.hpp"
#include "support/testing.hpp"

namespace bld::isa {
namespace {

// LLVM's disassembler for a CPU with just these features.
class Llvm {
 public:
  static inline void* const library = ::dlopen("libLLVM-19.so", RTLD_NOW | RTLD_NODELETE);

  explicit Llvm(const std::string& features) {
    for (const char* part : {"TargetInfo", "TargetMC", "Disassembler"})
      find<void()>(std::string("LLVMInitializeAArch64") + part)();
    context_ = find<void*(const char*, const char*, const char*, void*, int, void*, void*)>(
        "LLVMCreateDisasmCPUFeatures")("aarch64-linux-gnu", "generic", features.c_str(), nullptr, 0, nullptr, nullptr);
  }
  Llvm(const Llvm&) = delete;
  ~Llvm() { find<void(void*)>("LLVMDisasmDispose")(context_); }

  // Empty if that CPU lacks the instruction.
  std::string text_of(std::uint32_t word) const {
    static const auto decode = find<size_t(void*, void*, size_t, size_t, char*, size_t)>("LLVMDisasmInstruction");
    std::array<char, 200> text{};
    return decode(context_, &word, sizeof word, 0, text.data(), text.size()) != 0 ? text.data() : "";
  }

 private:
  template <class Function>
  static Function* find(const std::string& name) {
    return reinterpret_cast<Function*>(::dlsym(library, name.c_str()));
  }

  void* context_;
};

TEST(ArmEncodings, AgreeWithLlvmAtEachLevel) {
  BLD_NEEDS(Llvm::library != nullptr, "needs LLVM 19");
  const std::string v82 = "+crc,+lse,+lor,+rdm,+fullfp16";
  const std::string v1 = v82 + ",+rcpc,+dotprod,+complxnum,+sve,+jsconv,+fp16fml,+rcpc-immo,+flagm,+i8mm,+bf16";
  const std::map<std::string, std::string> levels{{"armv8-a", ""},
                                                  {"neoverse-n1", v82 + ",+rcpc,+dotprod"},
                                                  {"a64fx", v82 + ",+complxnum,+sve"},
                                                  {"neoverse-v1", v1},
                                                  {"neoverse-v2", v1 + ",+sve2,+sve2-bitperm,+altnzcv,+fptoint"}};
  const Llvm newest("+all");
  std::mt19937 random(1);
  for (const auto& [name, features] : levels) {
    const Llvm cpu(features);
    std::array<int, 2> seen{};
    for (int round = 0; round < 150000; ++round) {
      const auto word = static_cast<std::uint32_t>(random());
      // LLVM reads any system instruction, if only as a row of numbers. A debugger's are no matter of the level.
      const std::string text = word >> 25U == 0xd4 >> 1 ? "" : newest.text_of(word);
      if (text.empty()) continue;
      const bool runs = !cpu.text_of(word).empty();
      ++seen.at(runs ? 1 : 0);
      ASSERT_EQ((arm_encoding_of(word).needs & ~parse_level(name).features) == 0, runs) << name << text;
    }
    EXPECT_GT(std::min(seen[0], seen[1]), 1000) << name;
  }
}

TEST(ArmFlags, AgreeWithGcc) {
  BLD_NEEDS(os::find_program("aarch64-linux-gnu-gcc").has_value(), "needs aarch64-linux-gnu-gcc");
  const std::map<std::string, Features> macros{{"ATOMICS", arm::kLse},        {"CRC32", arm::kCrc},
                                               {"DOTPROD", arm::kDotProduct}, {"SVE", arm::kSve},
                                               {"SVE2", arm::kSve2},          {"QRDMX", arm::kRdm},
                                               {"MATMUL_INT8", arm::kI8mm},   {"FP16_SCALAR_ARITHMETIC", arm::kFp16}};
  Strings values = words("armv8.1-a armv8.4-a armv8.6-a armv9-a armv8.2-a+sve+nofp16 armv8-a+lse armv8.4-a+nodotprod");
  for (const Level& level : kLevels) {
    if (level.machine == kArm) values.emplace_back(level.march);
  }
  for (const auto& value : values) {
    const std::string defined =
        os::run_checked({{"aarch64-linux-gnu-gcc", "-march=" + value, "-dM", "-E", "-xc", "/dev/null"}});
    for (const auto& [macro, bit] : macros) {
      EXPECT_EQ((arm_instructions().enabled_by_cpu(value).value() & bit) != 0,
                has_text(defined, "__ARM_FEATURE_" + macro + " "))
          << macro << " with " << value;
    }
  }
}

TEST(ArmLevels, AreOrderedByTheirFeaturesAndFormNoLadder) {
  const auto runs_on = [](const char* level, const char* cpu) { return parse_level(level).runs_on(parse_level(cpu)); };
  EXPECT_FALSE(runs_on("neoverse-n1", "a64fx") || runs_on("a64fx", "neoverse-n1") || runs_on("armv8-a", "x86-64-v4"));
  EXPECT_TRUE(runs_on("a64fx", "neoverse-v1") && runs_on("neoverse-n1", "neoverse-v2"));
  const Strings all = parse_levels({"a64fx", "v3", "armv8-a", "Neoverse_N1"});
  EXPECT_EQ(levels_for(kArm, all), (Strings{"armv8-a", "neoverse-n1", "a64fx"}));
  EXPECT_EQ(levels_for(kX86, all), Strings{"x86-64-v3"});
  EXPECT_THAT(error_of([] { levels_for(kArm, {"neoverse-n1", "a64fx"}); }), testing::HasSubstr("a64fx"));
}

}  // namespace
}  // namespace bld::isa
