#include "results/output.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/secrets.hpp"
#include "base/stamps.hpp"
#include "isa/level.hpp"
#include "os/files.hpp"
#include "os/replace.hpp"

namespace bld::results {

constexpr std::uintmax_t kLargestOutput = std::uintmax_t{64} << 20U;

std::string script(const Strings& commands, const fs::path& folder, const std::string& level) {
  const std::string place = shell_quote(folder.string());
  std::string text = fmt::format("mkdir {0}/work; cd {0}/work; : >../output; set +e -o pipefail\n", place);
  text += fmt::format("export GLIBC_TUNABLES=glibc.cpu.hwcaps={}\n", masks_of_maths_above(parse_level(level)));
  for (const auto& command : commands) {
    // The reader cuts off an endless output, which read_output() then refuses.
    text += fmt::format(
        "/bin/bash -e -o pipefail -c {} | head -c {} >>../output\n"
        "status=$?; [ $status != 77 ] || {{ rm ../output; exit 0; }}\n"
        "[ \"$(wc -c <../output)\" -le {} ] || exit 0; [ $status = 0 ] || exit $status\n",
        shell_quote(command), kLargestOutput + 1, kLargestOutput);
  }
  return text;
}

std::optional<std::string> read_output(const fs::path& folder, const Manifest& package, const Strings& roots) {
  const fs::path file = folder / "output";
  if (!os::is_real_file(file)) return std::nullopt;
  if (fs::file_size(file) > kLargestOutput) {
    throw Error::failure("## RESULTS prints more than 64 MiB").hint("print fewer values, or sums of them");
  }
  std::vector<Dependency> trees = package.dependencies;
  trees.push_back({.name = package.name, .hash = package.hash, .directory = package.directory()});
  os::Replacements of_root;
  for (const auto& root : roots) of_root.push_back({root + "/", "<root>/"});
  std::string text = os::replaced(os::MappedFile(file).bytes(), of_root);
  os::Replacements names;
  Stamps hashes;
  for (const Dependency& tree : trees) {
    hashes[tree.hash] = "<hash>";
    const std::string prefix = "<root>/" + tree.directory;
    if (tree.directory.empty() || !has_text(text, prefix)) continue;
    for (auto level = kLevels.rbegin(); level != kLevels.rend(); ++level)
      names.push_back({variant_tree(prefix, level->name), "<" + tree.name + ">"});
    names.push_back({prefix, "<" + tree.name + ">"});
  }
  return without_secrets(masked(os::replaced(text, names), hashes));
}

}  // namespace bld::results
