#include <fmt/format.h>

#include "builder/level_words.hpp"
#include "isa/level.hpp"

namespace bld::builder {
namespace {

constexpr std::string_view kProbeEnd = "bld_end_of_headers";

// Walks over the lines of a preprocessor's output that count.
class MeaningReader {
 public:
  MeaningReader(const fs::path& output, const HeaderProbe& probe, const Strings& cleared)
      : file_(output), probe_(probe), cleared_(cleared) {}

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
      if (is_passed_over_ || (!of_stack_ && line.starts_with('#'))) continue;
      makes_vector_ = !line.starts_with('#') && makes_vector_type(line);
      std::erase_if(line, [](char c) { return c == ' ' || c == '\t'; });
      if (!line.empty()) return line;
    }
    return "";
  }

  std::string place() const { return fmt::format("{}:{}", name_, number_); }
  bool makes_vector() const { return makes_vector_; }
  bool is_in_probe() const { return name_.ends_with("/all.h"); }

 private:
  void enter(const std::string& marker) {
    number_ = std::strtol(marker.c_str() + 2, nullptr, 10) - 1;
    name_ = marker.substr(marker.find('"') + 1);
    name_.erase(std::min(name_.find('"'), name_.size()));
    const std::string folder = fs::path(name_).parent_path();
    if (!toolchain_.contains(folder))
      toolchain_[folder] = folder.empty() || is_toolchain_folder(probe_.on_host(folder));
    is_passed_over_ = toolchain_.at(folder) || contains(cleared_, name_);
    of_stack_ =
        std::ranges::any_of(probe_.trees, [&](const fs::path& tree) { return name_.starts_with(tree.native()); });
  }

  os::MappedFile file_;
  const HeaderProbe& probe_;
  const Strings& cleared_;
  std::map<std::string, bool> toolchain_;  // by folder
  std::string_view rest_ = file_.bytes();
  std::string name_;
  long number_ = 0;
  bool makes_vector_ = false;
  bool is_passed_over_ = false;
  bool of_stack_ = false;
};

// A header that is nowhere, such as windows.h, was no part of the build either. It gets an empty stand-in.
bool preprocess(const HeaderProbe& probe, const std::string& level) {
  constexpr int kMostMissing = 300;
  constexpr double kTimeLimit = 300;
  const fs::path missing = "missing/a/b/c";
  fs::create_directories(probe.folder / missing);
  Strings argv{probe.cxx ? "c++" : "cc", "-E", "-dD", "-w", "-x", probe.cxx ? "c++" : "c"};
  // Both levels are spelt as for an old gcc unless the variant's flags show that its compiler knows their names.
  constexpr long kOldGcc = 8;
  const long gcc = probe.flags.ends_with(march_flags(probe.level)) ? 0 : kOldGcc;
  argv = concat(argv, words(march_flags(level, gcc)), probe.options);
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

std::optional<Strings> HeaderProbe::level_macros() const {
  // <math.h> tells of fused multiply-add under names of its own.
  os::write_file(folder / "all.h", fmt::format("#include <math.h>\n{}\n", kProbeEnd));
  HeaderProbe plain = *this;
  plain.cxx = false;
  plain.options.clear();
  if (!preprocess(plain, baseline) || !preprocess(plain, level)) return std::nullopt;
  auto low = definitions_in(os::read_file(folder / baseline));
  auto high = definitions_in(os::read_file(folder / level));
  std::ranges::sort(low);
  std::ranges::sort(high);
  decltype(low) differing;
  std::ranges::set_symmetric_difference(low, high, std::back_inserter(differing));
  Strings names;
  for (const auto& definition : differing) add_unique(names, definition.first);
  return names;
}

std::optional<std::string> HeaderProbe::difference(const Strings& headers, const Strings& cleared) const {
  if (headers.empty()) return "";
  // The intrinsics bring these along, so that they would come in at another place.
  std::string text = "#include <errno.h>\n#include <stdlib.h>\n";
  for (const auto& header : headers) {
    if (header.find_first_of("\"\n") == std::string::npos) text += fmt::format("#include \"{}\"\n", header);
  }
  os::write_file(folder / "all.h", fmt::format("{}{}\n", text, kProbeEnd));
  if (!preprocess(*this, baseline) || !preprocess(*this, level)) return std::nullopt;
  MeaningReader low(folder / baseline, *this, cleared);
  MeaningReader high(folder / level, *this, cleared);
  for (std::string line; (line = low.next()) == high.next();) {
    if (line.empty()) return "";
    if (high.makes_vector()) break;
  }
  return (high.is_in_probe() ? low : high).place();
}

bool is_toolchain_folder(const fs::path& folder) {
  const auto has_all = [&](std::string_view names) {
    return std::ranges::all_of(words(names), [&](const std::string& name) { return os::is_present(folder / name); });
  };
  // The first set comes with gcc and clang, and the second with glibc. A package may have one or two of those names.
  return has_all("float.h iso646.h stdalign.h stdarg.h stdbool.h stddef.h stdint.h stdnoreturn.h varargs.h") ||
         has_all("libc-header-start.h wordsize.h typesizes.h mathcalls.h");
}

}  // namespace bld::builder
