#include "audit/installed.hpp"

#include <set>

#include "audit/audit.hpp"
#include "audit/hwcaps.hpp"
#include "audit/links.hpp"
#include "audit/tree_files.hpp"
#include "model/plan.hpp"
#include "store/derived.hpp"

namespace bld::audit {
namespace {

// Without those whose difference from the baseline the build has already reported.
std::vector<Finding> stale_libraries(const fs::path& prefix, const fs::path& tree, const Artifact& artifact) {
  std::vector<Finding> findings;
  for (const FileEntry& file : artifact.files) {
    const auto is_known = [&](const Finding& finding) {
      return finding.check == "levels" && finding.file == file.path;
    };
    const auto& known = artifact.audit.findings;
    if (file.type != FileEntry::Type::kLibrary || std::ranges::any_of(known, is_known)) continue;
    append(findings, check_stand_in(prefix / file.path, tree / file.path, file.path));
  }
  return findings;
}

}  // namespace

AuditReport audit_installed(const fs::path& root, const Manifest& manifest, const Artifact& artifact,
                            const std::vector<Manifest>& dependencies, const os::Sysroot& system, int jobs) {
  if (artifact.is_withheld()) return artifact.audit;
  const fs::path tree = manifest.tree(root / manifest.directory(), artifact.level);
  const bool is_baseline = artifact.level == manifest.variants.front().level;
  CodeRequest request{artifact.level, manifest.gpu_archs, manifest.dispatches, jobs};
  for (const gpu::Kind* kind : gpu::kinds()) append(request.gpu_archs, words(manifest.input(archs_label(*kind, true))));
  std::set<std::string> set_aside;
  for (const std::string& name : is_baseline ? manifest.launchers : Strings()) {
    const std::string real = *set_aside.insert(store::baseline_file(tree, name)).first;
    if (matching_glob(manifest.dispatches, name) != nullptr) request.dispatches.push_back(real);
  }
  // The baseline's folder also holds the other levels, the stand-ins, and second names of their neighbours.
  const auto is_foreign = [&](const std::string& name) {
    const std::string top = name.substr(0, name.find('/'));
    return is_baseline && !set_aside.contains(name) &&
           (top == layout::kVariants || top == ".bld" || contains(manifest.launchers, name) ||
            has_text(name, std::string(layout::kBaselineSuffix) + "/"));
  };
  Strings names = os::regular_files(tree);
  std::erase_if(names, is_foreign);

  VariantInput input{.level = artifact.level,
                     .tree = tree,
                     .final_tree = tree,
                     .root = root,
                     .padding = artifact.padding,
                     .host_libraries = manifest.host_libraries,
                     .system = system};
  for (const Manifest& dependency : dependencies)
    input.dependencies.push_back(Provider::of(dependency, root, artifact.level));
  for (const Dependency& other : manifest.dependencies) {
    if (!other.system_prefix.empty()) input.dependencies.push_back(Provider::of(other));
  }
  std::vector<Finding> fresh = audit_files(tree, names, request, &input).findings;
  append(fresh, audit_links(input));
  if (!is_baseline) append(fresh, stale_libraries(root / manifest.directory(), tree, artifact));

  AuditReport report = artifact.audit;
  // An earlier release may have called proved what is open.
  const bool was_proved = report.grade == grade::kProved;
  std::copy_if(fresh.begin(), fresh.end(), std::back_inserter(report.findings), [&](const Finding& finding) {
    const bool is_news =
        finding.severity == Finding::Severity::kError || (was_proved && finding.details.contains("grade"));
    return is_news && !is_foreign(finding.file);
  });
  if (was_proved || !report.passed()) report.settle_grade();
  return report;
}

}  // namespace bld::audit
