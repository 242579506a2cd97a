#include "builder/auditing.hpp"

#include <fmt/format.h>

#include "audit/audit.hpp"
#include "audit/secrets.hpp"
#include "plan/driver_macros.hpp"
#include "store/level_choice.hpp"

namespace bld::builder {
namespace {

// The sandbox shows a direct dependency's real files in place of those.
std::vector<Finding> copied_stand_ins(const Build& build, const Artifact& artifact) {
  std::vector<Finding> findings;
  std::multimap<std::uintmax_t, std::pair<const Manifest*, std::string>> stand_ins;
  for (const Manifest* package : build.visible.packages) {
    for (const auto& name : package->launchers)
      stand_ins.emplace(fs::file_size(build.machine.store.prefix(*package) / name), std::pair(package, name));
  }
  for (const FileEntry& file : artifact.files) {
    const auto [first, end] = stand_ins.equal_range(file.size);
    const auto original = std::find_if(first, end, [&](const auto& entry) {
      return os::sha256_file(build.machine.store.prefix(*entry.second.first) / entry.second.second) == file.sha256;
    });
    if (original == end) continue;
    findings.push_back(
        {Finding::Severity::kError, "launcher", file.path,
         fmt::format("it is a copy of a launcher of {0}, which works only there\n  hint: name {0} in "
                     "BuildRequires and build in the sandbox, or copy a real file such as {1}",
                     original->second.first->name,
                     store::baseline_file(build.machine.store.prefix(*original->second.first), original->second.second)
                         .string())});
  }
  return findings;
}

}  // namespace

AuditReport audit_tree(const Build& build, const Dependencies& linked, const Observations& seen,
                       const Artifact& artifact) {
  const std::string& level = build.variant.level;
  const Stage& stage = build.stage;
  const auto is_level_macro = [](const HashInput& input) {
    return input.label.starts_with("macro ") && plan::is_level_macro(words(input.label).back());
  };
  audit::VariantInput input{.level = level,
                            .reads_level = std::ranges::any_of(build.package().inputs, is_level_macro),
                            .cuda_archs = plan::cuda_archs_of(build.job.settings, build.package().name),
                            .declares_cuda = !build.package().cuda_archs.empty(),
                            .tree = stage.tree(),
                            .final_tree = stage.final_tree(),
                            .root = build.root(),
                            .padding = stage.padding(),
                            .upstreams = stage.upstreams(),
                            .shim_folder = build.shim_folder(),
                            .build_dir = build.build_folder(),
                            .seen_build_dir = build.paths.build,
                            .host_libraries = build.package().host_libraries,
                            .dispatches = build.recipe.dispatches,
                            .expect = build.recipe.expect,
                            .bypassed_headers = bypassed_headers(build, seen),
                            .system = build.machine.platform.sysroot(),
                            .earlier_names = artifact.earlier_names};
  for (const Manifest* dependency : linked.packages)
    input.dependencies.push_back(audit::Provider::of(*dependency, build.root(), level));
  for (const Dependency& system : linked.system) input.dependencies.push_back(audit::Provider::of(system));
  AuditReport report = audit::audit_variant(input);
  report.debug = artifact.audit.debug;
  append(report.findings, audit::find_secrets(stage.tree(), artifact.files));
  append(report.findings, copied_stand_ins(build, artifact));
  audit::hide_secrets(report);
  return report;
}

}  // namespace bld::builder
