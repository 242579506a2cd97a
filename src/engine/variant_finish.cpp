#include <set>

#include "audit/calls.hpp"
#include "base/layout.hpp"
#include "base/path_forms.hpp"
#include "elf/sections.hpp"
#include "engine/lineage.hpp"
#include "engine/mixing.hpp"
#include "engine/variant_build.hpp"
#include "finish/binding.hpp"
#include "finish/build_traces.hpp"
#include "finish/debug_info.hpp"
#include "finish/python_digests.hpp"
#include "finish/repeatable_files.hpp"
#include "finish/runpath.hpp"
#include "os/replace.hpp"
#include "store/artifact.hpp"
#include "store/derived.hpp"
#include "store/derived_record.hpp"
#include "store/padding.hpp"

namespace bld::engine {
namespace {

// What the package's own sources were compiled with, apart from the folders of the build.
void take_options(HeaderProbe& probe, const std::vector<audit::Call>& calls, const fs::path& build) {
  std::set<std::string> known;
  probe.cxx = std::ranges::any_of(calls, [](const audit::Call& call) {
    return !call.sources.empty() &&
           (has_text(call.compiler, "++") || call.compiler == "nvcc" ||
            contains(words(".cc .cpp .cxx .C"), fs::path(call.sources[0]).extension().string()));
  });
  for (const audit::Call& call : calls) {
    if (call.sources.empty() || has_text(call.sources[0], "conftest") || has_text(call.folder.native(), "/CMakeFiles/"))
      continue;
    for (const std::string& option : call.options) {
      const bool is_folder =
          option.starts_with("-I/") || option.starts_with("-isystem/") || option.starts_with("-isystem=/");
      const std::string folder = is_folder ? option.substr(option.find('/')) : "";
      const bool is_standard = option.starts_with("-std=") && has_text(option, "++") == probe.cxx;
      if (is_folder ? os::is_within(folder, build) : !option.starts_with("-D") && !is_standard) continue;
      if (known.insert(is_folder ? folder : option.substr(0, option.find('='))).second)
        probe.options.push_back(is_folder ? "-I" + folder : option);
    }
  }
}

// Adds what follows each "/<arch>/", up to the name of a prefix. A header's name, as in an assert(), opens nothing.
void add_named_prefixes(std::string_view bytes, const std::string& arch, bool is_code, std::set<std::string>& named) {
  const std::string start = "/" + arch + "/";
  for (size_t at = 0; (at = find_bytes(bytes, start, at)) != std::string_view::npos; ++at) {
    const Strings parts = split(bytes.substr(at + 1, 400), '/');
    if (parts.size() < 4 || (is_code && parts.size() > 5 && parts[4] == "include")) continue;
    named.insert(join(Strings(parts.begin(), parts.begin() + 4), "/"));
  }
}

}  // namespace

// A build that copies a whole dependency gets what bld has added to that prefix too.
void VariantBuild::drop_copied_records() const {
  const fs::path tree = workspace_.stage().tree();
  const fs::path record = tree / store::kManifestFile;
  if (fs::is_symlink(record.parent_path()) || !fs::is_regular_file(fs::symlink_status(record))) return;
  const std::string digest = os::sha256_file(record);
  const auto is_its_source = [&](const Manifest* package) {
    return os::sha256_file(machine_.store.prefix(*package) / store::kManifestFile) == digest;
  };
  if (std::ranges::none_of(visible_.packages, is_its_source)) return;

  // Of several copies, only the last one's manifest is left.
  std::map<std::string, std::set<std::string>> added;  // by path: digests and links' texts
  for (const Manifest* package : visible_.packages) {
    for (const FileEntry& file : store::expected_derived_files(machine_.store.prefix(*package)))
      added[file.path].insert(file.is_file() ? file.sha256 : file.target);
    for (const auto& [link, target] : store::hwcaps_links(*package)) added[link].insert(target);
    for (const auto& name : package->launchers)
      added[store::baseline_program(name)].insert(package->variants[0].find(name)->sha256);
  }
  store::normalize_modes(tree);
  for (const char* name : {".bld", layout::kVariants}) os::remove_tree(tree / name);
  const Strings names = os::list_tree(tree);
  for (const auto& name : names) {
    const fs::path path = tree / name;
    if (!added.contains(name) || fs::is_directory(fs::symlink_status(path))) continue;
    if (!added.at(name).contains(fs::is_symlink(path) ? fs::read_symlink(path).string() : os::sha256_file(path)))
      continue;
    fs::remove(path);
    for (fs::path folder = path.parent_path(); folder != tree && ::rmdir(folder.c_str()) == 0;)
      folder = folder.parent_path();
  }
}

void VariantBuild::finish_tree() {
  const Stage& stage = workspace_.stage();
  const fs::path& root = machine_.store.root();
  stage.make_tree();
  drop_copied_records();
  store::normalize_modes(stage.tree());
  finish::open_unpacked_files(stage.tree(), workspace_.build_folder(), start_);
  // Before patchelf: objcopy can damage a file whose segments patchelf has moved.
  artifact_.audit.debug = finish::apply_debug_policy(stage.tree(), recipe_.debug_info);
  finish::settle_archives(stage.tree(), {workspace_.source_folder(), workspace_.unpacked_folder()});
  finish::RunpathContext runpaths{variant_.level,           stage.tree(),    stage.final_tree(), root, stage.padding(),
                                  workspace_.paths().build, linked_.packages};
  for (const Dependency& system : linked_.system) runpaths.system_prefixes.emplace_back(system.system_prefix);
  runpaths.upstreams = stage.upstreams();
  runpaths.system = machine_.platform.sysroot();
  runpaths.loader_chooses = has_hwcaps_loader(job_.plan.host.glibc);
  finish::set_runpaths(runpaths);
  finish::name_real_programs(stage.tree(), workspace_.seen_scripts().parent_path(), workspace_.real_programs());
  for (const fs::path& upstream : stage.upstreams()) {
    store::rename_root(stage.tree(), stage.final_tree(), upstream / job_.plan.arch, root / job_.plan.arch);
    // From a static library of that root.
    const std::string alias = stage.alias();
    const int length = static_cast<int>(alias.size());
    if (upstream.native().size() + 1 >= alias.size()) continue;
    const os::Replacements aliases{{upstream / store::make_padding(upstream, length), alias},
                                   {store::moved_alias(upstream, length), alias}};
    for (const auto& name : os::regular_files(stage.tree())) os::replace_in_file(stage.tree() / name, aliases);
  }
  store::unpad_paths(stage.tree(), stage.final_tree(), root, stage.padding());
  const auto scan = [&] {
    finish::clear_python_digests(stage.tree(), root, labels_of(artifact_.lineage));
    artifact_.files = store::scan_tree(stage.tree(), root);
    artifact_.library_dirs = store::library_dirs(artifact_.files);
  };
  scan();
  artifact_.mixing = find_own_mixing();
  if (artifact_.is_bound()) finish::bind_to_level(stage.tree(), variant_.level);
  if (artifact_.is_withheld()) {
    os::remove_tree(stage.tree());
    stage.make_tree();
  }
  if (artifact_.mixing.rule != Mixing::kFree) scan();
  artifact_.kept = named_build_dependencies();
}

Mixing VariantBuild::find_own_mixing() const {
  const std::string& baseline = package_.variants.front().level;
  if (variant_.level == baseline) return {Mixing::kFree, "it is the baseline"};
  const Stage& stage = workspace_.stage();
  const os::TempDir scratch(workspace_.folder() / "files");
  HeaderProbe probe{workspace_.box(false), workspace_.opening("env.sh", false), scratch.path(),
                    workspace_.seen_files() / scratch.path().filename()};
  take_options(probe, audit::read_calls(workspace_.shim_folder()), workspace_.paths().build);
  const Observations observations = sections_.observations();
  std::vector<ProbedTree> dependencies;
  for (const Manifest* package : linked_.packages) {
    const fs::path tree = package->tree(package->directory(), variant_.level);
    dependencies.push_back({package, &package->artifact_for(variant_.level), machine_.store.root() / tree,
                            stage.alias() / tree, observations.files_read_in(package->directory())});
  }
  const Manifest own = manifest();
  Mixing mixing =
      find_mixing(probe, {&own, &artifact_, stage.tree(), stage.seen_tree()}, dependencies, linked_.system, baseline);
  if (mixing.rule.empty()) return {Mixing::kBound, "the preprocessor cannot get through its headers"};
  return mixing;
}

Strings VariantBuild::named_build_dependencies() const {
  if (visible_.packages.size() == linked_.packages.size()) return {};
  const Stage& stage = workspace_.stage();
  std::set<std::string> named;
  for (const FileEntry& file : artifact_.files) {
    const fs::path path = stage.tree() / file.path;
    if (file.type == FileEntry::Type::kLink) {
      const fs::path target = (stage.final_tree() / file.path).parent_path() / file.target;
      add_named_prefixes(target.lexically_normal().native(), job_.plan.arch, false, named);
    }
    const auto look_at = [&](const elf::Part& part) {
      for (const elf::Section& section : part.sections) {
        if (section.loaded && section.name != ".dynstr") add_named_prefixes(section.bytes, job_.plan.arch, true, named);
      }
    };
    if (file.holds_root && !elf::visit_parts(path, look_at))
      add_named_prefixes(os::MappedFile(path).bytes(), job_.plan.arch, false, named);
  }
  Strings kept;
  for (const Manifest* package : visible_.packages) {
    const std::string directory = package->directory();
    const auto next = named.lower_bound(directory);
    if (next == named.end() || !next->starts_with(directory) || contains(linked_.packages, package)) continue;
    for (const Dependency& dependency : package->dependencies) {
      if (!dependency.directory.empty()) add_unique(kept, dependency.directory);
    }
    add_unique(kept, directory);
  }
  return kept;
}

// The sandbox shows a direct dependency's real files in place of those.
std::vector<Finding> VariantBuild::copied_stand_ins() const {
  std::vector<Finding> findings;
  std::multimap<std::uintmax_t, std::pair<const Manifest*, std::string>> stand_ins;
  for (const Manifest* package : visible_.packages) {
    for (const auto& name : package->launchers)
      stand_ins.emplace(fs::file_size(machine_.store.prefix(*package) / name), std::pair(package, name));
  }
  for (const FileEntry& file : artifact_.files) {
    const auto [first, end] = stand_ins.equal_range(file.size);
    const auto original = std::find_if(first, end, [&](const auto& entry) {
      return os::sha256_file(machine_.store.prefix(*entry.second.first) / entry.second.second) == file.sha256;
    });
    if (original == end) continue;
    findings.push_back(
        {Finding::Severity::kError, "launcher", file.path,
         fmt::format("it is a copy of a launcher of {0}, which works only there\n  hint: name {0} in "
                     "BuildRequires and build in the sandbox, or copy a real file such as {1}",
                     original->second.first->name, store::baseline_program(original->second.second).string())});
  }
  return findings;
}

}  // namespace bld::engine
