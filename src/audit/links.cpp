#include "audit/links.hpp"

#include <fmt/format.h>

#include "audit/loader.hpp"
#include "audit/tree_files.hpp"
#include "elf/host_libraries.hpp"
#include "elf/info.hpp"

namespace bld::audit {
namespace {

class LinkAudit {
 public:
  explicit LinkAudit(const VariantInput& input) : input_(input), loader_(input) {}

  std::vector<Finding> run() {
    for (const auto& [name, info] : elf::dynamic_files(input_.tree)) check_file(name, info);
    check_expected();
    return std::move(findings_);
  }

 private:
  void add(Finding::Severity severity, const std::string& file, std::string message) {
    findings_.push_back({severity, "links", file, std::move(message)});
  }

  void check_file(const std::string& file, const elf::Info& info) {
    const fs::path origin = (loader_.own_tree() / file).parent_path();
    Strings folders;
    for (const auto& entry : info.runpath) {
      folders.push_back(elf::with_origin(entry, origin));
      if (folders.back().starts_with('/')) continue;
      folders.pop_back();
      add(Finding::Severity::kError, file, fmt::format("its RUNPATH entry '{}' depends on the current folder", entry));
    }
    for (const auto& needed : info.needed) {
      check_needed(file, needed, loader_.find_library(elf::with_origin(needed, origin), folders));
    }
  }

  void check_needed(const std::string& file, const std::string& needed, const std::optional<fs::path>& found) {
    if (found && is_declared(*found)) return;
    const std::string soname = fs::path(needed).filename();
    const auto report = [&](Finding::Severity severity, const std::string& rest) {
      add(severity, file, fmt::format("needs {}, {}", needed, rest));
    };
    if (found && os::is_within(*found, fs::weakly_canonical(input_.root))) {
      return report(
          Finding::Severity::kError,
          fmt::format("which resolves to {}, in no run-time dependency; add its package to Requires", found->string()));
    }
    if (elf::is_driver_library(soname)) return;
    const bool allowed = is_runtime_library(soname) || matching_glob(input_.host_libraries, soname) != nullptr;
    const std::string outcome =
        found ? "which resolves to the host's " + found->string() : "which the loader will not find";
    if (const Provider* provider = provider_of(soname)) {
      // The profile scripts put a system package's folder on the library path.
      const bool works = found ? allowed : provider->system;
      return report(works ? Finding::Severity::kWarning : Finding::Severity::kError,
                    fmt::format("{}; {} has it, but the RUNPATH does not lead there", outcome, provider->name));
    }
    if (!found) return report(allowed ? Finding::Severity::kWarning : Finding::Severity::kError, outcome);
    if (allowed) return;
    report(Finding::Severity::kError,
           outcome + "; add a package that has it to Requires, or list it under host_libraries in build.yaml");
  }

  bool is_declared(const fs::path& library) const {
    return os::is_within(library, loader_.own_tree()) ||
           std::ranges::any_of(input_.dependencies, [&](const Provider& provider) {
             if (!provider.has_own_prefix()) return false;
             // A system prefix may be a farm of links, as /usr/local/cuda often is.
             return os::is_within(library, fs::weakly_canonical(provider.prefix)) ||
                    (provider.system && library_in(provider, library.filename()) == library);
           });
  }

  std::optional<fs::path> library_in(const Provider& provider, const std::string& name) const {
    Strings folders = provider.library_dirs;
    append(folders, {"lib", "lib64"});
    for (const auto& folder : folders) {
      const fs::path& tree = provider.tree.empty() ? provider.prefix : provider.tree;
      if (auto found = loader_.resolve(tree / folder / name)) return found;
    }
    return std::nullopt;
  }

  const Provider* provider_of(const std::string& soname) const {
    for (const auto& provider : input_.dependencies) {
      if (provider.has_own_prefix() && library_in(provider, soname)) return &provider;
    }
    return nullptr;
  }

  void check_expected() {
    const Strings names = os::list_tree(input_.tree);
    for (const auto& pattern : input_.expect) {
      const auto fulfils = [&](const std::string& name) {
        return glob_match(pattern, name) && loader_.resolve(loader_.own_tree() / name);
      };
      if (std::ranges::any_of(names, fulfils)) continue;
      findings_.push_back(
          {Finding::Severity::kError, "expect", pattern,
           "## EXPECT names it, and the build installed no such file; the log may tell why it was left out"});
    }
  }

  const VariantInput& input_;
  LoaderView loader_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> audit_links(const VariantInput& input) { return LinkAudit(input).run(); }

}  // namespace bld::audit
