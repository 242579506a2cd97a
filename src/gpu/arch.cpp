#include "gpu/arch.hpp"

#include <fmt/format.h>

#include <set>

#include <regex>
#include "base/error.hpp"

namespace bld::gpu {

std::string parse_cuda_arch(std::string_view text) {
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

Strings parse_cuda_archs(const Strings& texts) {
  std::set<std::pair<int, std::string>> sorted;
  for (const auto& text : texts) {
    const std::string arch = parse_cuda_arch(text);
    sorted.emplace(std::stoi(arch), arch);
  }
  Strings archs;
  for (const auto& entry : sorted) archs.push_back(entry.second);
  return archs;
}

std::string ptx_arch(const Strings& archs) { return archs.empty() ? "" : std::to_string(std::stoi(archs.back())); }

std::string gencode_flags(const Strings& archs) {
  Strings flags;
  for (const auto& arch : archs) flags.push_back(fmt::format("-gencode arch=compute_{0},code=sm_{0}", arch));
  if (!archs.empty()) flags.push_back(fmt::format("-gencode arch=compute_{0},code=compute_{0}", ptx_arch(archs)));
  return join(flags, " ");
}

void require_compatible(const Strings& archs) {
  for (const auto& arch : archs) {
    if (!contains(archs, arch + "f")) continue;
    throw Error::usage(fmt::format("nvcc does not take the CUDA architecture {0} beside {0}f", arch))
        .hint(fmt::format("remove {0}, since the code for {0}f runs on it too", arch));
  }
}

std::map<std::string, std::string> cmake_variables(const Strings& archs) {
  if (archs.empty()) return {};
  Strings entries;
  Strings flags;
  for (const auto& arch : archs) {
    if (arch.ends_with('f')) flags.push_back(fmt::format("-gencode=arch=compute_{0},code=sm_{0}", arch));
    if (!arch.ends_with('f')) entries.push_back(arch + "-real");
  }
  entries.push_back(ptx_arch(archs) + "-virtual");
  std::map<std::string, std::string> variables{{"CUDAARCHS", join(entries, ";")}};
  if (!flags.empty()) variables["CUDAFLAGS"] = join(flags, " ");
  return variables;
}

std::string nvcc_flags(const std::string& host_flags, const Strings& archs) {
  Strings flags;
  for (const auto& flag : words(host_flags)) {
    // nvcc cuts the value of -Xcompiler at commas.
    flags.push_back(flag.starts_with("-Wl,")   ? "-Xlinker=" + flag.substr(4)
                    : flag.starts_with("-Wp,") ? "-Xcompiler=" + flag.substr(4)
                                               : "-Xcompiler=" + replace_all(flag, ",", "\\,"));
  }
  if (!archs.empty()) flags.push_back(gencode_flags(archs));
  return join(flags, " ");
}

std::map<std::string, std::string> spelt_archs(std::string_view line) {
  static const std::regex kArch(R"(\b(?:sm|compute)_(\d{2,3})[af]?\b)");
  std::map<std::string, std::string> archs;
  for (std::cregex_iterator match(line.begin(), line.end(), kArch), end; match != end; ++match)
    archs.emplace(match->str(), match->str(1));
  return archs;
}

}  // namespace bld::gpu
