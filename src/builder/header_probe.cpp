#include "builder/header_probe.hpp"
#include "isa/level.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bld::builder {
namespace {

constexpr std::string_view kProbeEnd = "bld_end_of_headers";

// Walks over the lines of a preprocessor's output that count.
class MeaningReader {
 public:
  MeaningReader(const fs::path& output, const std::vector<fs::path>& trees) : file_(output), trees_(trees) {}

  // Without blanks. Empty at the end.
  std::string next() {
    while (!rest_.empty()) {
      std::string line(rest_.substr(0, rest_.find('\n')));
      rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
      ++number_;
      if (line.starts_with("# ") && has_text(line, "\"")) {
        enter(line);
        continue;
      }
      std::erase_if(line, [](char c) { return c == ' ' || c == '\t'; });
      if (!line.empty() && !of_compiler_ && (of_stack_ || !line.starts_with('#'))) return line;
    }
    return "";
  }

  std::string place() const { return fmt::format("{}:{}", name_, number_); }
  bool is_in_probe() const { return name_.ends_with("/all.h"); }

 private:
  void enter(const std::string& marker) {
    number_ = std::strtol(marker.c_str() + 2, nullptr, 10) - 1;
    name_ = marker.substr(marker.find('"') + 1);
    name_.erase(std::min(name_.find('"'), name_.size()));
    of_compiler_ = name_.starts_with('<') || has_text(name_, "/lib/gcc/") || has_text(name_, "/lib/clang/") ||
                   has_text(name_, "/c++/");
    of_stack_ = std::ranges::any_of(trees_, [&](const fs::path& tree) { return name_.starts_with(tree.native()); });
  }

  os::MappedFile file_;
  const std::vector<fs::path>& trees_;
  std::string_view rest_ = file_.bytes();
  std::string name_;
  long number_ = 0;
  bool of_compiler_ = false;
  bool of_stack_ = false;
};

// A header that is nowhere, such as windows.h, was no part of the build either. It gets an empty stand-in.
bool preprocess(const HeaderProbe& probe, const std::string& level) {
  constexpr int kMostMissing = 300;
  constexpr double kTimeLimit = 300;
  const fs::path missing = "missing/a/b/c";
  fs::create_directories(probe.folder / missing);
  Strings argv{probe.cxx ? "c++" : "cc", "-E", "-dD", "-w", "-x", probe.cxx ? "c++" : "c"};
  append(argv, words(march_flags_in(probe.flags, level)));
  append(argv, probe.options);
  append(argv, {"-idirafter", probe.seen_folder / missing, probe.seen_folder / "all.h"});
  // The shim has nothing to add, and the call is none of the package's.
  os::write_file(probe.folder / "probe.sh",
                 fmt::format("{}\nBLD_SHIM_INSIDE=1 {} >{}\n", probe.opening, shell_join(argv),
                             shell_quote((probe.seen_folder / level).string())));
  os::Command command = sandbox::wrap(probe.box, {"/bin/bash", probe.seen_folder / "probe.sh"});
  command.timeout_seconds = kTimeLimit;
  for (int round = 0; round < kMostMissing; ++round) {
    const std::string said = os::run(command).err;
    const size_t end = said.rfind(": No such file or directory");
    const size_t start = said.rfind("fatal error: ", end);
    if (end == std::string::npos || start == std::string::npos) break;
    const std::string name(trim(said.substr(0, end).substr(said.find(':', start) + 1)));
    const fs::path stand_in = (probe.folder / missing / name).lexically_normal();
    if (!os::is_within(stand_in, probe.folder / "missing") || os::is_present(stand_in)) break;
    os::write_file(stand_in, "");
  }
  return contains(os::tail(probe.folder / level, 3), kProbeEnd);
}

}  // namespace

std::optional<std::string> HeaderProbe::difference(const Strings& headers, const std::string& baseline,
                                                   const std::string& level) const {
  if (headers.empty()) return "";
  // The intrinsics bring these along, so that they would come in at another place.
  std::string text = "#include <errno.h>\n#include <stdlib.h>\n";
  for (const auto& header : headers) {
    if (header.find_first_of("\"\n") == std::string::npos) text += fmt::format("#include \"{}\"\n", header);
  }
  os::write_file(folder / "all.h", fmt::format("{}{}\n", text, kProbeEnd));
  if (!preprocess(*this, baseline) || !preprocess(*this, level)) return std::nullopt;
  MeaningReader low(folder / baseline, trees);
  MeaningReader high(folder / level, trees);
  for (std::string line; (line = low.next()) == high.next();) {
    if (line.empty()) return "";
  }
  return (high.is_in_probe() ? low : high).place();
}

}  // namespace bld::builder
