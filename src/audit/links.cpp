#include "audit/links.hpp"

#include <fmt/format.h>

#include "audit/loader.hpp"
#include "audit/tree_files.hpp"
#include "elf/host_libraries.hpp"
#include "elf/info.hpp"

namespace bld::audit {
namespace {

std::optional<fs::path> library_in(const LoaderView& loader, const Provider& provider, const std::string& name) {
  Strings folders = provider.library_dirs;
  append(folders, {"lib", "lib64"});
  for (const auto& folder : folders) {
    if (auto found = loader.resolve((provider.tree.empty() ? provider.prefix : provider.tree) / folder / name))
      return found;
  }
  return std::nullopt;
}

// What is wrong with the place where the loader has `found` that library, or nothing.
std::pair<Finding::Severity, std::string> judge_needed(const VariantInput& input, const LoaderView& loader,
                                                       const std::string& soname,
                                                       const std::optional<fs::path>& found) {
  const auto holds_it = [&](const Provider& provider) {
    // A system prefix may be a farm of links, as a toolkit's often is.
    return provider.has_own_prefix() && (os::is_within(*found, fs::weakly_canonical(provider.prefix)) ||
                                         (provider.system && library_in(loader, provider, found->filename()) == found));
  };
  if (found && (os::is_within(*found, loader.own_tree()) || std::ranges::any_of(input.dependencies, holds_it)))
    return {};
  if (found && os::is_within(*found, fs::weakly_canonical(input.root)))
    return {
        Finding::Severity::kError,
        fmt::format("which resolves to {}, in no run-time dependency; add its package to Requires", found->string())};
  if (elf::is_driver_library(soname)) return {};
  const bool allowed = is_runtime_library(soname) || matching_glob(input.host_libraries, soname) != nullptr;
  const std::string outcome =
      found ? "which resolves to the host's " + found->string() : "which the loader will not find";
  for (const Provider& provider : input.dependencies) {
    if (!provider.has_own_prefix() || !library_in(loader, provider, soname)) continue;
    // The profile scripts put a system package's folder on the library path.
    const bool works = found ? allowed : provider.system;
    return {works ? Finding::Severity::kWarning : Finding::Severity::kError,
            fmt::format("{}; {} has it, but the RUNPATH does not lead there", outcome, provider.name)};
  }
  if (allowed) return {Finding::Severity::kWarning, found ? "" : outcome};
  return {Finding::Severity::kError,
          found ? outcome + "; add a package that has it to Requires, or list it under host_libraries in build.yaml"
                : outcome};
}

}  // namespace

std::vector<Finding> audit_links(const VariantInput& input) {
  const LoaderView loader(input);
  std::vector<Finding> findings;
  for (const auto& [file, info] : elf::dynamic_files(input.tree, input.system.machine())) {
    const fs::path origin = (loader.own_tree() / file).parent_path();
    for (const auto& entry : info.runpath) {
      if (elf::with_origin(entry, origin).starts_with('/')) continue;
      findings.push_back({Finding::Severity::kError, "links", file,
                          fmt::format("its RUNPATH entry '{}' depends on the current folder", entry)});
    }
    for (const auto& needed : info.needed) {
      const auto [severity, problem] =
          judge_needed(input, loader, fs::path(needed).filename(), loader.find_library(needed, info.runpath, origin));
      if (!problem.empty()) findings.push_back({severity, "links", file, fmt::format("needs {}, {}", needed, problem)});
    }
  }

  const Strings names = os::list_tree(input.tree);
  for (const auto& pattern : input.expect) {
    const auto fulfils = [&](const std::string& name) {
      return glob_match(pattern, name) && loader.resolve(loader.own_tree() / name);
    };
    if (std::ranges::any_of(names, fulfils)) continue;
    findings.push_back(
        {Finding::Severity::kError, "expect", pattern,
         "## EXPECT names it, and the build installed no such file; the log may tell why it was left out"});
  }
  return findings;
}

}  // namespace bld::audit
