#include <fmt/format.h>

#include <array>

#include "audit/packed_files.hpp"
#include "audit/paths.hpp"
#include "base/path_forms.hpp"
#include "elf/info.hpp"
#include "elf/sections.hpp"

namespace bld::audit {
namespace {

// The longest constant that an instruction holds. Pieces of a copied string are at least that long.
constexpr size_t kPieceBytes = 8;

// A stale path there misleads no program.
bool is_documentation(const std::string& name) {
  return std::ranges::any_of(Strings{"/man/", "/doc/", "/info/"},
                             [&](const std::string& folder) { return has_text("/" + name, folder); });
}

class RootFinder {
 public:
  explicit RootFinder(const VariantInput& input)
      : input_(input), root_(input.root), alias_(input.root / input.padding) {
    for (const char c : input.padding) in_padding_[static_cast<unsigned char>(c)] = true;
  }

  // Empty if a move can replace every mention in these bytes.
  std::string problem(std::string_view bytes) const {
    // Only what lies between whole aliases is left unreplaced.
    for (size_t from = 0, end = 0; from < bytes.size(); from = end + alias_.size()) {
      end = std::min(find_bytes(bytes, alias_, from), bytes.size());
      const std::string_view between = bytes.substr(from, end - from);
      if (holds_piece(between)) {
        return "the compiler cut its own path into pieces, which a move to another root cannot replace; "
               "a longer 'padding' for this package in build.yaml avoids that";
      }
      if (const std::string path = plain_path(between, root_); !path.empty()) {
        return fmt::format("it names {} without the padding, so a move to another root cannot replace it", path);
      }
      for (const fs::path& upstream : input_.upstreams) {
        if (const std::string path = plain_path(between, upstream); !path.empty())
          return fmt::format("it names {} in an upstream root, which a move cannot replace", path);
      }
    }
    return wide_problem(bytes);
  }

  // Its aliases have become the plain root, in every form that bld knows.
  std::string text_problem(std::string_view text) const {
    return holds_piece(text) ? "it spells the root in a way that a move to another root cannot replace" : "";
  }

  // Sets `mendable` if there is an alias that a move can reach.
  std::string packed_problem(const fs::path& file, bool& mendable) const {
    std::string problem;
    bool is_signed = false;
    const auto look = [&](const PackedBytes& next) {
      is_signed = is_signed || (next.member.starts_with("META-INF/") && next.member.ends_with(".SF"));
      const size_t end = next.bytes.size() - (next.last ? 0 : kPackedOverlap);
      for (size_t at = 0; (at = find_path(next.bytes, root_, at)) < end; ++at) {
        const bool reached = is_alias_at(next.bytes, at) && contains(Strings{"z", "g", "gt", "t"}, next.layers);
        mendable = mendable || (reached && next.layers != "t");
        if (!reached) problem = fmt::format("{} in it names the root, where a move cannot replace that", next.member);
      }
    };
    visit_packed_files(file, {.bytes = look});
    return mendable && is_signed ? "it names the root, and mending that in a move would break its signature" : problem;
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

  // Code from a dependency that has moved here has its alias as the root and slashes, which a move replaces too.
  bool is_alias_at(std::string_view bytes, size_t at, size_t form = 0) const {
    const auto is_there = [&](const std::string& alias) {
      return bytes.substr(at).starts_with(binary_forms(alias)[form]);
    };
    return is_there(alias_) || is_there(root_ + std::string(alias_.size() - root_.size(), '/'));
  }

  std::string plain_path(std::string_view bytes, const std::string& root) const {
    for (size_t at = 0; (at = find_path(bytes, root, at)) != std::string_view::npos; ++at) {
      if (is_alias_at(bytes, at)) continue;
      std::string path(bytes.substr(at, 300));
      path.erase(std::ranges::find_if(path, [](char c) { return c <= ' ' || c > '~'; }), path.end());
      // The build folder may lie under the root, and has a check of its own.
      if (input_.build_dir.empty() || !os::is_within(path, input_.build_dir)) return path;
    }
    return "";
  }

  std::string wide_problem(std::string_view bytes) const {
    for (size_t form = 1; form < root_forms_.size(); ++form) {
      for (size_t at = 0; (at = find_bytes(bytes, root_forms_[form], at)) != std::string_view::npos; ++at) {
        if (!is_alias_at(bytes, at, form)) return "a wide string names the root so that a move cannot replace it";
      }
    }
    return "";
  }

  const VariantInput& input_;
  std::string root_;
  std::string alias_;
  Strings root_forms_ = binary_forms(root_ + "/");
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
        if (!section.is_loaded() || !problem.empty()) continue;
        problem = finder.problem(section.bytes);
        if (!problem.empty() && section.name == ".dynstr") problem = finder.problem(loader_strings(input.tree / name));
      }
    });
    const os::MappedFile file(input.tree / name);
    const bool text = !code && is_text_around(file.bytes(), input.root.native());
    if (!code) problem = text ? finder.text_problem(file.bytes()) : finder.problem(file.bytes());
    bool mendable = false;
    if (problem.empty() && !text) problem = finder.packed_problem(input.tree / name, mendable);
    if (!problem.empty() && (code || !is_documentation(name)))
      findings.push_back({Finding::Severity::kWarning, "relocation", name, problem});
    if (mendable)
      findings.push_back(
          {Finding::Severity::kAllowed, "packed-path", name, "it names the root, so a move packs it anew"});
  }
  return findings;
}

}  // namespace bld::audit
