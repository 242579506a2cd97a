#include "engine/observations.hpp"

#include "elf/host_libraries.hpp"
#include "engine/snapshot.hpp"
#include "engine/stage.hpp"
#include "plan/spec_view.hpp"

namespace bld::engine {

bool Observations::is_exact() const {
  return std::ranges::none_of(accesses_,
                              [](const os::Access& access) { return access.kind == os::Access::Kind::kUnknown; });
}

bool Observations::is_in_a_root(const fs::path& path) const {
  const auto holds = [&](const fs::path& root) { return os::is_within(path, root); };
  const std::vector<fs::path>& upstreams = job_.settings.upstreams;
  return holds(machine_.store.root()) || std::ranges::any_of(upstreams, holds);
}

void Observations::add_host_reads(Reads& reads) const {
  const platform::HostFiles host = machine_.platform.files();
  const fs::path real_root = fs::weakly_canonical(machine_.store.root());
  for (os::Access access : accesses_) {
    if (access.writes() || access.kind == os::Access::Kind::kUnknown) continue;
    if (!view_.specs.empty() && os::is_within(access.path, view_.specs)) continue;
    bool of_host = sandbox::shows_host_path(view_.box, access.path);
    for (const auto& [seen, tree] : view_.shim.second_mounts) {
      if (!os::is_within(access.path, seen)) continue;
      access.path.replace(0, seen.native().size(), tree);
      of_host = true;
    }
    if (!of_host || is_in_a_root(access.path) || os::is_within(access.path, real_root)) continue;
    // Nothing of a shared library's code goes into the build's files, so a mended one needs no rebuild.
    const bool by_content = access.kind == os::Access::Kind::kRead && !elf::is_named_as_shared_library(access.path);
    add_read(reads, access.path, host.state_seen(access, by_content));
  }
  const auto through_link = [&](const os::Access& access) {
    return access.kind == os::Access::Kind::kLink && os::is_within(access.path, view_.twin_links);
  };
  if (view_.twins.empty() || std::ranges::none_of(accesses_, through_link)) return;
  for (const Twin& twin : view_.twins) add_read(reads, twin.host, state::kPresent);
}

void Observations::add_spec_reads(Reads& reads) const {
  const plan::SpecView specs({job_.specs});
  const auto add = [&](const std::string& name, const std::string& state) {
    add_read(reads, PackageRead{"specs", package_.name, name}.key(), state);
  };
  for (const auto& [name, state] : is_exact() ? Reads() : specs.states()) add(name, state);
  std::set<std::pair<std::string, bool>> used;
  for (const os::Access& access : accesses_) {
    if (!os::is_within(access.path, view_.specs)) continue;
    if (is_in_a_root(access.path) && !is_in_a_root(view_.specs)) continue;
    used.emplace(fs::path(access.path).lexically_relative(view_.specs), access.kind == os::Access::Kind::kList);
  }
  for (const auto& [name, listed] : used) add(name, specs.state_like(name, listed ? state::kListing : ""));
}

// With the links that lead to it.
void Observations::add_program(fs::path path, Reads& reads) const {
  constexpr int kMostLinks = 40;
  const platform::HostFiles host = machine_.platform.files();
  for (int links = 0; links < kMostLinks; ++links) {
    path = fs::weakly_canonical(path.parent_path()) / path.filename();
    if (is_in_a_root(path)) return;
    add_read(reads, path, host.state_like(path, state::kLink));
    if (!fs::is_symlink(path)) return;
    path = path.parent_path() / fs::read_symlink(path);
  }
}

Reads Observations::reads(const std::set<std::string>& names) const {
  Reads reads;
  if (!view_.specs.empty()) add_spec_reads(reads);
  // All of an image is in the hash.
  if (machine_.platform.sysroot().is_image()) return reads;
  for (const auto& path : tested_) {
    if (!path.starts_with('/') || is_in_a_root(path) || os::is_within(path, kSandboxWork)) continue;
    add_read(reads, path, machine_.platform.files().state_like(path, state::kPresent));
  }
  add_host_reads(reads);
  // The shim sees neither the search in PATH that led to it, nor a wrapper script on the way.
  for (const auto& name : names) {
    for (const auto& folder : machine_.platform.program_folders()) add_program(fs::path(folder) / name, reads);
  }
  for (const platform::Compiler& compiler : view_.shim.compilers) {
    const bool wraps = !compiler.file.empty() && !fs::equivalent(compiler.host, compiler.file);
    if (wraps && reads.contains(compiler.file)) add_program(compiler.host, reads);
  }
  for (const auto& list : machine_.platform.package_lists()) {
    if (!is_exact()) add_read(reads, list, machine_.platform.files().state_like(list, ""));
  }
  return reads;
}

std::optional<Strings> Observations::files_read_in(const fs::path& directory) const {
  if (!is_exact()) return std::nullopt;
  const std::string start = "/" + directory.string() + "/";
  Strings files;
  for (const os::Access& access : accesses_) {
    const size_t at =
        access.kind == os::Access::Kind::kRead && access.found_file() ? access.path.find(start) : std::string::npos;
    if (at != std::string::npos) files.push_back(access.path.substr(at + start.size()));
  }
  return files;
}

std::map<std::string, std::string> Observations::bypassed_headers() const {
  std::set<std::string> used;
  for (const os::Access& access : accesses_) {
    if (access.kind == os::Access::Kind::kRead || access.kind == os::Access::Kind::kLink) used.insert(access.path);
  }
  std::map<std::string, std::string> bypassed;
  for (const Twin& twin : view_.twins) {
    if (!used.contains(twin.host) || used.contains(twin.own)) continue;
    if (!used.contains(fs::weakly_canonical(twin.own))) bypassed.emplace(twin.host, twin.dependency);
  }
  return bypassed;
}

}  // namespace bld::engine
