#include "builder/out_of_memory.hpp"

#include <array>

namespace bld::builder {

bool shows_lack_of_memory(const fs::path& log, std::uintmax_t offset) {
  constexpr std::array kSigns{
      "Killed signal terminated program",   // gcc
      "internal compiler error: Killed",    // older gcc
      "unable to execute command: Killed",  // clang
      "terminated with signal 9",           // collect2
      "died due to signal 9",               // nvcc
      "] Killed",                           // make
      "] Error 137",                        // make, through a shell
      "FAILED: [code=137]",                 // ninja 1.13
      "virtual memory exhausted",
      "out of memory allocating",
      "LLVM ERROR: out of memory",
  };
  const os::MappedFile file(log);
  const std::string_view text = file.bytes().substr(std::min<size_t>(offset, file.bytes().size()));
  return std::ranges::any_of(kSigns, [&](const char* sign) { return has_text(text, sign); });
}

}  // namespace bld::builder
