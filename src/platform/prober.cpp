#include "platform/prober.hpp"

#include <fmt/format.h>

#include <set>

#include "trace/shell.hpp"

namespace bld::platform {
namespace {

bool is_of_system(const fs::path& prefix) { return contains(Strings{"", "/", "/usr", "/usr/local"}, prefix.native()); }

}  // namespace

fs::path Prober::prefix_of(const std::string& name) const {
  const auto entry = settings_.system.find(name);
  return entry != settings_.system.end() ? entry->second.prefix : fs::path();
}

std::string Prober::host_path() const {
  const fs::path binutils = prefix_of("binutils");
  return (is_of_system(binutils) ? "" : (binutils / "bin").string() + ":") + std::string(sandbox::kHostPath);
}

void Prober::show_binutils(sandbox::Box& box) {
  box.env["PATH"] = host_path();
  show_prefix(box, prefix_of("binutils"));
}

void Prober::show_prefix(sandbox::Box& box, const fs::path& prefix) {
  if (!settings_.image.folder.empty() || is_of_system(prefix) || !fs::exists(prefix)) return;
  if (!os::is_within(prefix, "/usr")) box.mounts.push_back(sandbox::Mount::read_only(prefix));
  const std::lock_guard lock(mutex_);
  const bool is_compiler = prefix == prefix_of("gcc");
  const auto [entry, is_new] = companions_.try_emplace(prefix, prefix, is_compiler || prefix == prefix_of("binutils"));
  // This probe comes back here, and finds what the driver itself needs.
  if (is_new && is_compiler) entry->second.add_programs_of_gcc(ask({"gcc -print-search-dirs && gcc -v", prefix}).out);
  entry->second.show_in(box);
}

sandbox::Box Prober::box_for(const Probe& probe, bool sandboxed) {
  sandbox::Box box{sandboxed, system_.system};
  if (!probe.prefix.empty()) {
    const std::string prefix = probe.prefix.string();
    box.env["PREFIX"] = prefix;
    box.env["PKG_CONFIG_PATH"] = fmt::format("{0}/lib/pkgconfig:{0}/lib64/pkgconfig:{0}/share/pkgconfig", prefix);
    if (prefix != "/usr") box.env["LD_LIBRARY_PATH"] = fmt::format("{0}/lib:{0}/lib64", prefix);
    for (const fs::path& folder : std::set<fs::path>{fs::weakly_canonical(probe.prefix), probe.prefix}) {
      show_prefix(box, folder);
    }
  }
  show_binutils(box);
  if (!probe.prefix.empty()) box.env["PATH"].insert(0, (probe.prefix / "bin").string() + ":");
  return box;
}

os::Result Prober::ask(const Probe& probe) {
  const auto key_for = [&](bool sandboxed) {
    return trace::pack_fields(
        {"probe", probe.command, probe.prefix, prefix_of("binutils"), sandboxed ? "sandboxed" : ""});
  };
  const bool sandboxed = settings_.sandbox && (!probe.trusted || !settings_.image.folder.empty());
  if (const auto known = recall_.find(key_for(sandboxed))) return {.out = *known};
  try {
    const sandbox::Box box = box_for(probe, sandboxed);
    trace::Shell shell(box, trace::Watch(settings_.libexec / "bld-shim", "/"));
    // Some programs print their version on stderr.
    os::Result result = shell.run("exec 2>&1\n" + probe.command);
    if (result.ok()) recall_.store({{key_for(sandboxed), result.out}}, shell.take_accesses(), box);
    return result;
  } catch (const Error&) {
    // Where no sandbox can be made, what was built with `--sandbox none` stays usable without that option.
    if (const auto known = recall_.find(key_for(false))) return {.out = *known};
    throw;
  }
}

}  // namespace bld::platform
