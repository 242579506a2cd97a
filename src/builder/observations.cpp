#include "builder/sections.hpp"

#include "audit/calls.hpp"
#include "elf/host_libraries.hpp"
#include "plan/spec_view.hpp"
#include "trace/host_files.hpp"
#include "trace/watch.hpp"

namespace bld::builder {
namespace {

using Kind = os::Access::Kind;

bool is_in_a_root(const Build& build, const fs::path& path) {
  const auto holds = [&](const fs::path& root) { return os::is_within(path, root); };
  return holds(build.root()) || std::ranges::any_of(build.job.settings.upstreams, holds);
}

void visit_accesses(const Observations& seen, auto&& visit) {
  for (const auto* list : {&seen.of_compilers, &seen.of_scripts}) {
    for (const os::Access& access : *list) {
      if (access.kind != Kind::kUnknown && access.kind != Kind::kTraces) visit(access, list == &seen.of_compilers);
    }
  }
}

void add_host_reads(const Build& build, const Observations& seen, Reads& reads) {
  const trace::HostFiles host = build.machine.platform.files();
  const fs::path real_root = fs::weakly_canonical(build.root());
  // Without the sandbox, the host is what a sandbox would have shown.
  sandbox::Box box = build.box(false);
  box.enabled = true;
  std::erase_if(box.mounts, [&](const sandbox::Mount& mount) { return is_in_a_root(build, mount.target); });
  visit_accesses(seen, [&](os::Access access, bool by_compiler) {
    if (!build.paths.specs.empty() && os::is_within(access.path, build.paths.specs)) return;
    bool is_second = false;
    for (const auto& [second, tree] : build.shim.second_mounts) {
      if (is_second || !access.path.starts_with(second.native()) || !os::is_within(access.path, second)) continue;
      access.path.replace(0, second.native().size(), tree);
      is_second = true;
    }
    if (is_in_a_root(build, access.path) || os::is_within(access.path, real_root)) return;
    if (!is_second && !sandbox::shows_host_path(box, access.path)) return;
    // A link copies nothing of a shared library's code, so it has only looked at the library.
    if (by_compiler && access.kind == Kind::kRead && !access.by_loader && elf::is_named_as_shared_library(access.path))
      access.kind = Kind::kProbe;
    trace::add_host_read(reads, access, host);
  });
  const auto through_link = [links = build.search_links()](const os::Access& access) {
    return access.kind == Kind::kLink && os::is_within(access.path, links);
  };
  // Only in a tree for cmsBuild do the host's headers decide which dependencies a compiler finds.
  if (build.job.plan.preamble.empty() || std::ranges::none_of(seen.of_compilers, through_link)) return;
  for (const RivalHeader& rival : build.search.rivals) add_read(reads, rival.host, state::kPresent);
}

void add_spec_reads(const Build& build, const Observations& seen, Reads& reads) {
  const plan::SpecView specs({build.job.specs});
  const auto add = [&](const std::string& name, const std::string& state) {
    add_read(reads, PackageRead{"specs", build.package().name, name}.key(), state);
  };
  for (const auto& [name, state] : seen.is_exact ? Reads() : specs.states()) add(name, state);
  const fs::path& folder = build.paths.specs;
  std::set<std::pair<std::string, bool>> used;
  visit_accesses(seen, [&](const os::Access& access, bool /*by_compiler*/) {
    if (os::is_within(access.path, folder) && (!is_in_a_root(build, access.path) || is_in_a_root(build, folder)))
      used.emplace(fs::path(access.path).lexically_relative(folder), access.kind == Kind::kList);
  });
  for (const auto& [name, listed] : used) add(name, specs.state_like(name, listed ? state::kListing : ""));
}

// A build is made of its dependencies' baseline and of their variants for its level. One that has looked further into
// a dependency's `variants` is made of all of them.
void add_dependency_reads(const Build& build, const Observations& seen, Reads& reads) {
  const std::string folder = std::string("/") + layout::kVariants;
  const std::string own = folder + "/" + build.variant.level + "/";
  std::set<std::string> looked_into;
  visit_accesses(seen, [&](const os::Access& access, bool /*by_compiler*/) {
    const size_t at = (access.path + "/").find(folder + "/");
    if (at == std::string::npos || access.by_loader || (access.path + "/").compare(at, own.size(), own) == 0) return;
    if (access.kind == Kind::kList || at + folder.size() < access.path.size())
      looked_into.insert(store::package_of(access.path.substr(0, at)));
  });
  for (const Manifest* dependency : build.visible.packages) {
    const auto add = [&](const std::string& level, const std::string& state) {
      reads[PackageRead{"files", dependency->name, level}.key()] = state;
    };
    for (const Artifact& artifact : dependency->variants) {
      if (&artifact == dependency->variants.data() || artifact.level == build.variant.level)
        add(artifact.level, artifact.files_state());
    }
    // A gate has compared the results on each level of the libraries, and must do so for a further one.
    const bool is_gated = build.recipe.tolerance.given && !build.package().vectorized;
    if (!seen.is_exact || is_gated || looked_into.contains(dependency->name))
      add(kAllLevels, state_of_all_levels(dependency->files_states()));
  }
}

// With the links that lead to it.
void add_program(const Build& build, fs::path path, Reads& reads) {
  constexpr int kMostLinks = 40;
  for (int links = 0; links < kMostLinks; ++links) {
    path = fs::weakly_canonical(path.parent_path()) / path.filename();
    if (is_in_a_root(build, path)) return;
    add_read(reads, path, build.machine.platform.files().state_like(path, state::kLink));
    if (!fs::is_symlink(path)) return;
    path = path.parent_path() / fs::read_symlink(path);
  }
}

}  // namespace

Observations observations_of(const Build& build, const Attempt& attempt) {
  Observations seen{os::decode_accesses(os::read_or_empty(build.shim_folder() / shim_format::kAccessFile)),
                    attempt.accesses};
  seen.is_exact =
      !trace::has_kind(seen.of_compilers, Kind::kUnknown) && !trace::has_kind(seen.of_scripts, Kind::kUnknown);
  return seen;
}

Reads reads_of(const Build& build, const Observations& seen) {
  Reads reads;
  add_dependency_reads(build, seen, reads);
  if (!build.paths.specs.empty()) add_spec_reads(build, seen, reads);
  platform::Platform& platform = build.machine.platform;
  // All of an image is in the hash.
  if (platform.sysroot().is_image()) return reads;
  for (const auto& path : build.recipe.tested_paths) {
    if (!path.starts_with('/') || is_in_a_root(build, path) || os::is_within(path, kSandboxWork)) continue;
    std::error_code unreadable;
    for (const std::string& name : {path, fs::weakly_canonical(path, unreadable).string()}) {
      if (!name.empty()) add_read(reads, name, platform.files().state_like(name, state::kPresent));
    }
  }
  add_host_reads(build, seen, reads);
  // Without the sandbox, bld has searched PATH for the compilers in the build's place. Without the observer, nobody
  // has seen the build's own search.
  if (seen.is_exact && build.job.settings.sandbox) return reads;
  std::set<std::string> names;
  for (const audit::Call& call : audit::read_calls(build.shim_folder())) names.insert(call.compiler);
  for (const auto& name : names) {
    for (const auto& folder : platform.program_folders()) add_program(build, fs::path(folder) / name, reads);
  }
  for (const auto& list : seen.is_exact ? Strings() : platform.package_lists())
    add_read(reads, list, platform.files().state_like(list, ""));
  return reads;
}

std::map<std::string, std::string> bypassed_headers(const Build& build, const Observations& seen) {
  std::set<std::string> used;
  for (const os::Access& access : seen.of_compilers) {
    if (access.kind == Kind::kRead || access.kind == Kind::kLink) used.insert(access.path);
  }
  std::map<std::string, std::string> bypassed;
  for (const RivalHeader& rival : build.search.rivals) {
    if (!used.contains(rival.host) || used.contains(rival.own)) continue;
    if (!used.contains(fs::weakly_canonical(rival.own))) bypassed.emplace(rival.host, rival.dependency);
  }
  return bypassed;
}

}  // namespace bld::builder
