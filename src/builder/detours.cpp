#include "builder/sections.hpp"

#include "audit/origins.hpp"
#include "isa/level.hpp"

namespace bld::builder {
namespace {

// The names of the calls whose code is in that file, and to which the shim may have given its -march.
class SuppliedCalls {
 public:
  explicit SuppliedCalls(const Build& build)
      : input_{.tree = build.stage.tree(),
               .final_tree = build.stage.final_tree(),
               .root = build.root(),
               .padding = build.stage.padding(),
               .build_dir = build.build_folder(),
               .seen_build_dir = build.paths.build,
               .system = build.system()},
        calls_(audit::read_calls(build.shim_folder())),
        origins_(input_, calls_) {}

  Strings in(const fs::path& file) {
    Strings names;
    for (const audit::Call* call : origins_.of(file).units) {
      // The shim puts its flag first.
      if (call->arguments.at(0).starts_with("-march="))
        names.push_back(shim_format::call_name(call->folder.native(), call->sources.at(0), call->output));
    }
    return names;
  }

 private:
  audit::VariantInput input_;
  std::vector<audit::Call> calls_;
  audit::Origins origins_;
};

}  // namespace

bool Detours::add(const Build& build, const Strings& files) {
  const size_t known = lowered.size();
  const bool covered = covers_dependencies;
  const std::string of_level = variant_tree("/", build.variant.level) / "";
  SuppliedCalls supplied(build);
  for (const std::string& seen : files) {
    const fs::path file = build.on_host(seen);
    if (os::is_within(file, build.folder) || os::is_within(file, build.stage.tree())) {
      for (const auto& name : fs::is_regular_file(file) ? supplied.in(file) : Strings()) lowered.insert(name);
    } else if (has_text(seen, of_level) && build.job.settings.sandbox) {
      covers_dependencies = true;
    }
  }
  return lowered.size() > known || covers_dependencies != covered;
}

void Detours::tell_shim(const Build& build) const {
  using shim_format::Setting;
  if (lowered.empty()) return;
  std::string bytes;
  shim_format::put(bytes, Setting::kToolFlag, march_flags(std::string(lowest_level(build.system().machine()).name)));
  for (const std::string& name : lowered) shim_format::put(bytes, Setting::kTool, name);
  os::append_file(build.shim_folder() / shim_format::kSettingsFile, bytes);
}

std::vector<sandbox::Mount> Detours::mounts(const Build& build) const {
  std::vector<sandbox::Mount> all;
  for (const Manifest* package : covers_dependencies ? build.visible.packages : std::vector<const Manifest*>()) {
    const Artifact& artifact = package->artifact_for(build.variant.level);
    const fs::path tree = package->tree(package->directory(), build.variant.level);
    for (const std::string& name : &artifact == package->variants.data() ? Strings() : package->launchers) {
      const FileEntry* file = artifact.find(name);
      // The linker needs the soname of a bound library, which only the library itself has.
      if (file == nullptr || (artifact.is_bound() && file->type == FileEntry::Type::kLibrary)) continue;
      all.push_back({sandbox::Mount::Kind::kReadOnly, build.root() / package->directory() / name,
                     build.stage.alias() / tree / name});
    }
  }
  return all;
}

std::string Detours::lowered_file(const Build& build, const Artifact& artifact) const {
  if (lowered.empty()) return "";
  SuppliedCalls supplied(build);
  for (const FileEntry& file : artifact.files) {
    if (!file.is_file() || file.type == FileEntry::Type::kText) continue;
    const auto is_lowered = [&](const std::string& name) { return lowered.contains(name); };
    if (std::ranges::any_of(supplied.in(build.stage.tree() / file.path), is_lowered)) return file.path;
  }
  return "";
}

}  // namespace bld::builder
