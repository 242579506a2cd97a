#include <fmt/core.h>

#include <array>
#include <cstring>

#include "audit/paths.hpp"
#include "audit/tree_files.hpp"
#include "elf/info.hpp"
#include "elf/sections.hpp"

namespace bld::audit {
namespace {

// The longest constant that an instruction holds. Pieces of a copied string are at least that long.
constexpr size_t kPieceBytes = 8;

class RootFinder {
 public:
  explicit RootFinder(const VariantInput& input)
      : input_(input), root_(input.root), alias_(input.root / input.padding) {
    for (const char c : input.padding) in_padding_[static_cast<unsigned char>(c)] = true;
  }

  // Empty if a move can replace every mention in these bytes.
  std::string problem(std::string_view bytes) const {
    // Only what lies between whole aliases is left unreplaced.
    for (size_t from = 0; from < bytes.size();) {
      const void* hit = ::memmem(bytes.data() + from, bytes.size() - from, alias_.data(), alias_.size());
      const size_t end =
          hit != nullptr ? static_cast<size_t>(static_cast<const char*>(hit) - bytes.data()) : bytes.size();
      const std::string_view between = bytes.substr(from, end - from);
      if (holds_piece(between)) {
        return "the compiler cut its own path into pieces, which a move to another root cannot replace; "
               "a longer 'padding' for this package in build.yaml avoids that";
      }
      if (const std::string path = plain_path(between); !path.empty()) {
        return fmt::format("it names {} without the padding, so a move to another root cannot replace it", path);
      }
      from = end + alias_.size();
    }
    return "";
  }

 private:
  bool holds_piece(std::string_view bytes) const {
    size_t run = 0;
    for (size_t i = 0; i < bytes.size(); ++i) {
      run = in_padding_[static_cast<unsigned char>(bytes[i])] ? run + 1 : 0;
      if (run >= kPieceBytes && has_text(input_.padding, bytes.substr(i + 1 - kPieceBytes, kPieceBytes))) return true;
    }
    return false;
  }

  std::string plain_path(std::string_view bytes) const {
    for (size_t at = 0; (at = find_path(bytes, root_, at)) != std::string_view::npos; ++at) {
      // Code from a dependency that has moved here has its alias as the root and slashes, which a move replaces too.
      if (bytes.substr(at + root_.size()).starts_with(std::string(alias_.size() - root_.size(), '/'))) continue;
      std::string path(bytes.substr(at, 300));
      path.erase(std::ranges::find_if(path, [](char c) { return c <= ' ' || c > '~'; }), path.end());
      // The build folder may lie under the root, and has a check of its own.
      if (input_.build_dir.empty() || !os::is_within(path, input_.build_dir)) return path;
    }
    return "";
  }

  const VariantInput& input_;
  std::string root_;
  std::string alias_;
  std::array<bool, 256> in_padding_{};
};

// The paths in .dynstr that are in use. Meson and patchelf leave the text of a RUNPATH behind when they remove it.
std::string loader_strings(const fs::path& file) {
  const elf::Info info = elf::inspect(file).value_or(elf::Info());
  return join({info.soname, join(info.needed, "\n"), join(info.runpath, "\n")}, "\n");
}

}  // namespace

std::vector<Finding> audit_relocation(const VariantInput& input) {
  std::vector<Finding> findings;
  if (input.root.empty() || input.padding.empty()) return findings;
  const RootFinder finder(input);
  for (const auto& name : os::regular_files(input.tree)) {
    std::string problem;
    // A stale path in debug information harms no run.
    const bool code = elf::visit_parts(input.tree / name, [&](const elf::Part& part) {
      for (const auto& section : part.sections) {
        if (!section.loaded || !problem.empty()) continue;
        problem = finder.problem(section.bytes);
        if (!problem.empty() && section.name == ".dynstr") problem = finder.problem(loader_strings(input.tree / name));
      }
    });
    if (!code) {
      const os::MappedFile file(input.tree / name);
      if (file.bytes().find('\0') != std::string_view::npos) problem = finder.problem(file.bytes());
    }
    if (!problem.empty()) findings.push_back({Finding::Severity::kWarning, "relocation", name, problem});
  }
  return findings;
}

}  // namespace bld::audit
