#include "platform/prober.hpp"

#include <fmt/format.h>

#include <set>

#include "sandbox/shell.hpp"

namespace bld::platform {

std::string probe_path(const fs::path& prefix) {
  return (prefix.empty() ? "" : (prefix / "bin").string() + ":") + std::string(sandbox::kHostPath);
}

std::string first_version(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  std::string undotted;
  for (size_t start = text.find_first_of(kDigits); start != std::string_view::npos;) {
    size_t end = text.find_first_not_of(kDigits, start);
    while (end < text.size() - 1 && text[end] == '.' && has_text(kDigits, text.substr(end + 1, 1))) {
      end = text.find_first_not_of(kDigits, end + 1);
    }
    const std::string_view number = text.substr(start, end - start);
    if (has_text(number, ".")) return std::string(number);
    if (undotted.empty()) undotted = number;
    start = text.find_first_of(kDigits, end);
  }
  return undotted;
}

void Prober::show_prefix(sandbox::Box& box, const fs::path& prefix) const {
  const bool is_shown = !settings_.image.folder.empty() || prefix == "/" || os::is_within(prefix, "/usr");
  if (!is_shown && fs::exists(prefix)) box.mounts.push_back(sandbox::Mount::read_only(prefix));
}

sandbox::Box Prober::box_for(const Probe& probe, bool sandboxed) const {
  sandbox::Box box{sandboxed, system_.system};
  box.env["PATH"] = probe_path(probe.prefix);
  if (!probe.prefix.empty()) {
    const std::string prefix = probe.prefix.string();
    box.env["PREFIX"] = prefix;
    box.env["PKG_CONFIG_PATH"] = fmt::format("{0}/lib/pkgconfig:{0}/lib64/pkgconfig:{0}/share/pkgconfig", prefix);
    if (prefix != "/usr") box.env["LD_LIBRARY_PATH"] = fmt::format("{0}/lib:{0}/lib64", prefix);
    for (const fs::path& folder : std::set<fs::path>{fs::weakly_canonical(probe.prefix), probe.prefix}) {
      show_prefix(box, folder);
    }
  }
  return box;
}

os::Result Prober::ask(const Probe& probe) {
  const auto key_for = [&](bool sandboxed) {
    return pack_fields({"probe", probe.command, probe.prefix, sandboxed ? "sandboxed" : ""});
  };
  const bool sandboxed = settings_.sandbox && (!probe.trusted || !settings_.image.folder.empty());
  if (const auto known = recall_.find(key_for(sandboxed))) return {.out = *known};
  try {
    const sandbox::Box box = box_for(probe, sandboxed);
    sandbox::Shell shell(box, sandbox::Watch(settings_.libexec / "bld-shim", "/"));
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
