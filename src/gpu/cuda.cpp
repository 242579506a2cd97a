#include <fmt/format.h>

#include "base/error.hpp"
#include "gpu/fatbin.hpp"
#include "gpu/kind.hpp"

namespace bld::gpu {
namespace {

// Without its suffix.
std::string plain_arch(const std::string& arch) { return std::to_string(std::stoi(arch)); }

// Each sm_NN or compute_NN of a text, and its architecture.
Variables archs_named_in(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '_'; }, ' ');
  Variables archs;
  for (const auto& word : words(text)) {
    if (!word.starts_with("sm_") && !word.starts_with("compute_")) continue;
    const std::string arch = word.substr(word.find('_') + 1);
    const size_t digits = std::min(arch.size(), arch.find_first_not_of("0123456789"));
    if ((digits == 2 || digits == 3) && contains(Strings{"", "a", "f"}, arch.substr(digits))) archs[word] = arch;
  }
  return archs;
}

class Cuda final : public Kind {
 public:
  Cuda()
      : Kind({"cuda",
              "CUDA",
              "nvcc",
              ".cu",
              "NVCCFLAGS",
              "cuda_arch",
              "nvcc_flags_cuda_archs",
              "80,90",
              {"CUDA_HOME", "CUDA_PATH"},
              "/usr/local/cuda",
              {"libcudart_static.a", "libcudadevrt.a", "libculibos.a"}}) {}

  bool owns(const std::string& arch) const override { return std::isdigit(static_cast<unsigned char>(arch[0])) != 0; }

  // "sm_90a", "compute_90a" and "9.0a" all give "90a".
  std::string parse_arch(std::string_view text) const override {
    std::string number = to_lower(trim(text));
    for (const std::string_view prefix : {"sm_", "sm", "compute_"}) {
      if (number.starts_with(prefix)) number.erase(0, prefix.size());
    }
    std::string suffix;
    if (number.ends_with('a') || number.ends_with('f')) {
      suffix = number.back();
      number.pop_back();
    }
    if (number.size() >= 3 && number[number.size() - 2] == '.') number.erase(number.size() - 2, 1);
    if (number.size() < 2 || number.size() > 3 || number[0] == '0' ||
        number.find_first_not_of("0123456789") != std::string::npos) {
      throw Error::usage(fmt::format("'{}' is not a CUDA architecture", text))
          .hint("write a compute capability such as 80, 90a or 100f");
    }
    return number + suffix;
  }

  void require_compatible(const Strings& archs) const override {
    for (const auto& arch : archs) {
      if (!contains(archs, arch + "f")) continue;
      throw Error::usage(fmt::format("nvcc does not take the CUDA architecture {0} beside {0}f", arch))
          .hint(fmt::format("remove {0}, since the code for {0}f runs on it too", arch));
    }
  }

  // One -gencode for each architecture's machine code, and one for the PTX.
  std::string arch_flags(const Strings& archs) const override {
    Strings flags;
    for (const auto& arch : archs) flags.push_back(fmt::format("-gencode arch=compute_{0},code=sm_{0}", arch));
    if (const auto ptx = portable_code(archs))
      flags.push_back(fmt::format("-gencode arch=compute_{0},code=compute_{0}", ptx->arch));
    return join(flags, " ");
  }

  Variables variables(const std::string& host_flags, const Strings& archs, const fs::path& /*folder*/) const override {
    Strings flags;
    for (const auto& flag : words(host_flags)) {
      // nvcc cuts the value of -Xcompiler at commas.
      flags.push_back(flag.starts_with("-Wl,")   ? "-Xlinker=" + flag.substr(4)
                      : flag.starts_with("-Wp,") ? "-Xcompiler=" + flag.substr(4)
                                                 : "-Xcompiler=" + replace_all(flag, ",", "\\,"));
    }
    if (archs.empty()) return {{flags_variable, join(flags, " ")}};
    flags.push_back(arch_flags(archs));
    // Most releases of CMake reject the suffix f in CUDAARCHS, so those go into CUDAFLAGS.
    Strings entries;
    Strings families;
    for (const auto& arch : archs) {
      if (arch.ends_with('f')) families.push_back(fmt::format("-gencode=arch=compute_{0},code=sm_{0}", arch));
      if (!arch.ends_with('f')) entries.push_back(arch + "-real");
    }
    entries.push_back(plain_arch(archs.back()) + "-virtual");
    Variables all{{flags_variable, join(flags, " ")}, {"CUDAARCHS", join(entries, ";")}};
    if (!families.empty()) all["CUDAFLAGS"] = join(families, " ");
    return all;
  }

  // What PATH holds may be a wrapper script. A dry run shows the real folder.
  fs::path real_prefix(const Ask& ask) const override {
    constexpr std::string_view kHere = "#$ _HERE_=";
    for (const auto& line : lines(ask("--dryrun -x cu -E /dev/null || :").out)) {
      if (line.starts_with(kHere)) return os::absolute_path(line.substr(kHere.size())).parent_path();
    }
    return {};
  }

  // "Cuda compilation tools, release 13.0, V13.0.88"
  std::pair<std::string, std::string> version(const Ask& ask) const override {
    const os::Result result = ask("--version");
    const size_t full = result.out.find(", V");
    return {result.ok() ? first_version(result.out.substr(full == std::string::npos ? 0 : full)) : "", result.out};
  }

  // Without suffixes. Before CUDA 11.1, only the help text has the list.
  Strings offered(const Ask& ask) const override {
    for (const char* option : {"--list-gpu-code", "--list-gpu-arch", "--help"}) {
      const os::Result result = ask(option);
      Strings archs;
      for (const auto& named : archs_named_in(result.ok() ? result.out : "")) archs.push_back(plain_arch(named.second));
      if (!archs.empty()) return parse_archs(archs);
    }
    throw Error::usage("'nvcc --list-gpu-code' names no architecture")
        .hint("check the toolkit, or set CUDA_HOME to another");
  }

  std::string objection(const std::string& arch, const Ask& ask) const override {
    const Strings all = offered(ask);
    const int number = std::stoi(arch);
    const std::string plain = plain_arch(arch);
    const std::string suffix = arch.substr(plain.size());
    if (contains(all, plain))
      return suffix.empty() || offers_suffix(arch, ask)
                 ? ""
                 : fmt::format("it has {}, but not with the suffix '{}'", plain, suffix);
    if (number == 101 && contains(all, "110")) return fmt::format("CUDA 13 renamed {} to 110{}", arch, suffix);
    if (number == 110 && contains(all, "101")) return fmt::format("before CUDA 13, {} is named 101{}", arch, suffix);
    if (number < std::stoi(all.front())) return fmt::format("{} was dropped: it needs an older toolkit", arch);
    if (number > std::stoi(all.back())) return fmt::format("{} needs a newer toolkit", arch);
    return fmt::format("it does not know {}", arch);
  }

  // The lists leave the suffixes out, and the help text has them. If it names no architecture, try one.
  static bool offers_suffix(const std::string& arch, const Ask& ask) {
    const auto names_it = [&](const Variables& named) {
      return named.contains("sm_" + arch) || named.contains("compute_" + arch);
    };
    if (names_it(archs_named_in(ask("--list-gpu-code").out))) return true;
    const Variables in_help = archs_named_in(ask("--help").out);
    return in_help.empty() ? ask(fmt::format("--dryrun -arch=sm_{} -x cu -c /dev/null", arch)).ok() : names_it(in_help);
  }

  Variables spelt_in(std::string_view line) const override {
    Variables archs = archs_named_in(std::string(line));
    for (auto& named : archs) named.second = plain_arch(named.second);
    return archs;
  }

  Units read(const fs::path& path) const override { return read_fatbins(path); }

  std::string why_unread(const fs::path& path) const override {
    return path.extension() == ".ptx" ? "it is PTX outside a fat binary" : "";
  }

  bool covers(const Unit& unit, const std::string& arch) const override {
    return std::ranges::any_of(
        unit.codes, [&](auto& code) { return code.arch == arch && code.form != DeviceCode::Form::kPortable; });
  }

  // The newest gets PTX, without its suffix, since suffixed PTX runs on no later GPU.
  std::optional<DeviceCode> portable_code(const Strings& archs) const override {
    return archs.empty() ? std::nullopt
                         : std::optional(DeviceCode{DeviceCode::Form::kPortable, plain_arch(archs.back())});
  }

  std::string name_of(const DeviceCode& code) const override {
    using Form = DeviceCode::Form;
    return (code.form == Form::kPortable ? "compute_" : code.form == Form::kLto ? "lto_" : "sm_") + code.arch;
  }
};

}  // namespace

const Kind& cuda() {
  static const Cuda kind;
  return kind;
}

}  // namespace bld::gpu
