#include "builder/finishing.hpp"

#include <fmt/format.h>

#include <set>

#include "audit/audit.hpp"
#include "audit/secrets.hpp"
#include "base/layout.hpp"
#include "base/path_forms.hpp"
#include "builder/level_evidence.hpp"
#include "elf/sections.hpp"
#include "env/package_steps.hpp"
#include "finish/finish.hpp"
#include "finish/runpath.hpp"
#include "isa/level.hpp"
#include "os/replace.hpp"
#include "plan/driver_macros.hpp"
#include "relocate/relocate.hpp"
#include "store/artifact.hpp"
#include "store/derived.hpp"

namespace bld::builder {
namespace {

// Adds what follows each "/<arch>/", up to the name of a prefix. A header's name, as in an assert(), opens nothing.
void add_named_prefixes(std::string_view bytes, const std::string& arch, bool is_code, std::set<std::string>& named) {
  const std::string start = "/" + arch + "/";
  for (size_t at = 0; (at = find_bytes(bytes, start, at)) != std::string_view::npos; ++at) {
    const Strings parts = split(bytes.substr(at + 1, 400), '/');
    if (parts.size() < 4 || (is_code && parts.size() > 5 && parts[4] == "include")) continue;
    named.insert(join(Strings(parts.begin(), parts.begin() + 4), "/"));
  }
}

// A build that has copied a dependency's library has got a filter, unless the sandbox showed it the real file.
void replace_copied_filters(const Build& build) {
  std::multimap<std::uintmax_t, std::pair<fs::path, fs::path>> filters;  // by size, each with the real file
  for (const Manifest* package : build.visible.packages) {
    const fs::path prefix = build.machine.store.prefix(*package);
    for (const auto& name : package->launchers) {
      if (package->variants[0].find(name)->type == FileEntry::Type::kLibrary)
        filters.emplace(fs::file_size(prefix / name),
                        std::pair(prefix / name, prefix / store::baseline_file(prefix, name)));
    }
  }
  if (filters.empty()) return;
  store::normalize_modes(build.stage.tree());
  for (const auto& name : os::regular_files(build.stage.tree())) {
    const fs::path path = build.stage.tree() / name;
    for (auto [next, end] = filters.equal_range(fs::file_size(path)); next != end; ++next) {
      if (os::MappedFile(path).bytes() == os::MappedFile(next->second.first).bytes())
        os::write_file(path, os::MappedFile(next->second.second).bytes(), os::mode_of(path));
    }
  }
}

Strings named_build_dependencies(const Build& build, const Dependencies& linked, const Artifact& artifact) {
  if (build.visible.packages.size() == linked.packages.size()) return {};
  const Stage& stage = build.stage;
  std::set<std::string> named;
  for (const FileEntry& file : artifact.files) {
    const fs::path path = stage.tree() / file.path;
    if (file.type == FileEntry::Type::kLink) {
      const fs::path target = (stage.final_tree() / file.path).parent_path() / file.target;
      add_named_prefixes(target.lexically_normal().native(), build.job.plan.arch, false, named);
    }
    const auto look_at = [&](const elf::Part& part) {
      for (const elf::Section& section : part.sections) {
        if (section.is_loaded() && section.name != ".dynstr")
          add_named_prefixes(section.bytes, build.job.plan.arch, true, named);
      }
    };
    if (file.holds_root && !elf::visit_parts(path, look_at))
      add_named_prefixes(os::MappedFile(path).bytes(), build.job.plan.arch, false, named);
  }
  const auto is_named = [&](const std::string& directory) {
    const auto next = named.lower_bound(directory);
    return next != named.end() && next->starts_with(directory);
  };
  for (const auto& [name, successor] : artifact.earlier_names) {
    if (is_named(name)) named.insert(successor);
  }
  Strings kept;
  for (const Manifest* package : build.visible.packages) {
    const std::string directory = package->directory();
    if (!is_named(directory) || contains(linked.packages, package)) continue;
    for (const auto& next : concat(package->dependency_directories(), {directory})) add_unique(kept, next);
  }
  return kept;
}

// The sandbox shows a direct dependency's real files in place of those.
std::vector<Finding> copied_stand_ins(const Build& build, const Artifact& artifact) {
  std::vector<Finding> findings;
  const store::Store& store = build.machine.store;
  std::multimap<std::uintmax_t, std::pair<const Manifest*, std::string>> stand_ins;
  for (const Manifest* package : build.visible.packages) {
    for (const auto& name : package->launchers)
      stand_ins.emplace(fs::file_size(store.prefix(*package) / name), std::pair(package, name));
  }
  for (const FileEntry& file : artifact.files) {
    const auto [first, end] = stand_ins.equal_range(file.size);
    const auto original = std::find_if(first, end, [&](const auto& entry) {
      return os::sha256_file(store.prefix(*entry.second.first) / entry.second.second) == file.sha256;
    });
    if (original == end) continue;
    const auto& [package, name] = original->second;
    findings.push_back({Finding::Severity::kError, "launcher", file.path,
                        fmt::format("it is a copy of a launcher of {0}, which works only there\n  hint: name {0} in "
                                    "BuildRequires and build in the sandbox, or copy a real file such as {1}",
                                    package->name, store::baseline_file(store.prefix(*package), name).string())});
  }
  return findings;
}

}  // namespace

void drop_copied_records(const Build& build) {
  replace_copied_filters(build);
  const fs::path tree = build.stage.tree();
  const fs::path record = tree / store::kManifestFile;
  if (fs::is_symlink(record.parent_path()) || !os::is_real_file(record)) return;
  const std::string digest = os::sha256_file(record);
  const auto is_its_source = [&](const Manifest* package) {
    return os::sha256_file(build.machine.store.prefix(*package) / store::kManifestFile) == digest;
  };
  if (std::ranges::none_of(build.visible.packages, is_its_source)) return;

  // Of several copies, only the last one's manifest is left.
  std::map<std::string, std::set<std::string>> added;  // by path: digests and links' texts
  for (const Manifest* package : build.visible.packages) {
    const fs::path prefix = build.machine.store.prefix(*package);
    for (const FileEntry& file : store::expected_derived_files(prefix))
      added[file.path].insert(file.is_file() ? file.sha256 : file.target);
    for (const auto& [link, target] : store::unlisted_links(*package, prefix)) added[link].insert(target);
    for (const auto& name : package->launchers)
      added[store::baseline_file(prefix, name)].insert(package->variants[0].find(name)->sha256);
  }
  store::normalize_modes(tree);
  for (const char* name : {".bld", layout::kVariants}) os::remove_tree(tree / name);
  for (const auto& name : os::list_tree(tree)) {
    const fs::path path = tree / name;
    if (!added.contains(name) || os::is_real_folder(path)) continue;
    if (!added.at(name).contains(fs::is_symlink(path) ? fs::read_symlink(path).string() : os::sha256_file(path)))
      continue;
    fs::remove(path);
    os::remove_empty_folders(path.parent_path(), tree);
  }
}

void finish_tree(const Build& build, const Dependencies& linked, const Observations& seen, fs::file_time_type start,
                 Artifact& artifact) {
  const Stage& stage = build.stage;
  const fs::path& root = build.root();
  stage.make_tree();
  drop_copied_records(build);
  store::normalize_modes(stage.tree());
  const store::HardLinks hard_links = store::find_hard_links(stage.tree());
  finish::open_unpacked_files(stage.tree(), build.build_folder(), start);
  // Before patchelf: objcopy can damage a file whose segments patchelf has moved.
  artifact.audit.debug = finish::apply_debug_policy(stage.tree(), build.recipe.debug_info, build.system());
  finish::settle_archives(stage.tree(), {build.source_folder(), build.unpacked_folder()});
  finish::set_runpaths(
      {build.variant.level, stage.tree(), stage.final_tree(), root, stage.padding(), build.seen_scripts.parent_path(),
       linked.packages, mapped<fs::path>(linked.system, &Dependency::system_prefix), stage.upstreams(),
       artifact.earlier_names, build.system(), loader_chooses(build.variant.level, build.job.plan.host.glibc)});
  finish::name_real_programs(stage.tree(), build.seen_scripts.parent_path(), build.real_programs);
  for (const fs::path& upstream : stage.upstreams()) {
    relocate::rename_root(stage.tree(), stage.final_tree(), upstream / build.job.plan.arch, root / build.job.plan.arch);
    // From a static library of that root.
    const std::string alias = stage.alias();
    const int length = static_cast<int>(alias.size());
    if (upstream.native().size() + 1 >= alias.size()) continue;
    const os::Replacements aliases{{upstream / relocate::make_padding(upstream, length), alias},
                                   {relocate::moved_alias(upstream, length), alias}};
    for (const auto& name : os::regular_files(stage.tree())) os::replace_in_file(stage.tree() / name, aliases);
  }
  relocate::rename_root(stage.tree(), stage.final_tree(), stage.alias(), root);
  const auto scan = [&] {
    finish::clear_python_digests(stage.tree(), root);
    store::restore_hard_links(stage.tree(), hard_links);
    artifact.files = build.scan(stage.tree());
    artifact.library_dirs = store::library_dirs(artifact.files);
  };
  scan();
  const Strings python_folders = env::python_folders(manifest_with(build, build.recipe, artifact), artifact);
  if (finish::add_pth_readers(stage.tree(), python_folders)) scan();
  artifact.mixing = find_mixing(build, seen, artifact, start);
  apply_mixing(artifact, stage.tree(), root);
  artifact.kept = named_build_dependencies(build, linked, artifact);
}

AuditReport audit_tree(const Build& build, const Dependencies& linked, const Observations& seen,
                       const Artifact& artifact) {
  const std::string& level = build.variant.level;
  const Stage& stage = build.stage;
  const auto is_level_macro = [](const HashInput& input) {
    return input.label.starts_with("macro ") && plan::is_level_macro(words(input.label).back());
  };
  audit::VariantInput input{.level = level,
                            .reads_level = std::ranges::any_of(build.package().inputs, is_level_macro),
                            .gpu_archs = plan::gpu_archs_of(build.job.settings, build.package().name),
                            .declared_archs = build.package().gpu_archs,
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
