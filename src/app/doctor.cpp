#include "app/doctor.hpp"

#include <fmt/core.h>

#include <curl/curl.h>
#include "isa/cpu.hpp"
#include "os/lock.hpp"
#include "platform/platform.hpp"
#include "sandbox/sandbox.hpp"
#include "store/padding.hpp"

namespace bld::app {
namespace {

std::string require_program(const std::string& name, const std::string& purpose, const std::string& search_path) {
  if (const auto path = os::find_program(name, search_path)) return *path;
  throw Error::failure(fmt::format("not found; it is needed {}", purpose))
      .hint("install it with the system's packages");
}

std::string check_root(const fs::path& root) {
  store::check_root_for_builds(root, kDefaultPadding);
  fs::path existing = root;
  while (!fs::exists(existing)) existing = existing.parent_path();
  const os::TempDir trial(existing);
  const os::FileLock lock(trial / "lock");
  return fmt::format("{} ({} free)", root.string(), format_bytes(fs::space(existing).available));
}

std::string check_levels(const Strings& levels) {
  Strings beyond;
  std::copy_if(levels.begin(), levels.end(), std::back_inserter(beyond),
               [](const auto& level) { return !isa::can_run(level); });
  return join(levels, ", ") + (beyond.empty() ? "" : "; built but not run here: " + join(beyond, ", "));
}

}  // namespace

std::vector<Checkup> examine(Project& project) {
  const Settings& settings = project.settings();
  platform::Platform& probe = project.planner().platform();
  std::vector<Checkup> results;
  const auto check = [&](const std::string& name, bool needed, const std::function<std::string()>& test) {
    const std::string status = needed ? "problem" : "absent";
    try {
      results.push_back({name, "ok", test()});
    } catch (const Error& error) {
      results.push_back({name, status, replace_all(trim(error.render()), "error: ", "")});
    } catch (const fs::filesystem_error& error) {
      results.push_back({name, status, error.what()});
    }
  };
  const std::string own_path = os::get_env("PATH");
  const std::string build_path(sandbox::kHostPath);

  check("config", true, [&] { return settings.file.empty() ? "none" : settings.file.string(); });
  check("root", true, [&] { return check_root(settings.root); });
  check("levels", true, [&] { return check_levels(settings.levels); });
  check("sandbox", settings.sandbox, [] {
    sandbox::require_available();
    return "bubblewrap works";
  });
  for (const char* name : {"bld-shim", "bld-launcher", "bld-meter"}) {
    check(name, true, [&] {
      const fs::path& folder = project.installation().libexec;
      if (fs::exists(folder / name)) return (folder / name).string();
      throw Error::failure("this part of bld is not in " + folder.string()).hint("build or install bld again");
    });
  }
  check("compiler", true, [&] {
    const Host& host = probe.host();
    if (host.compiler.version.empty()) throw Error::failure("the host has no gcc").hint("install gcc and g++");
    return fmt::format("gcc {}, binutils {}, glibc {}, {}", host.compiler.version, host.binutils, host.glibc,
                       host.distribution);
  });
  check("patchelf", true, [&] { return require_program("patchelf", "to set RUNPATHs", own_path); });
  check("make", true, [&] { return require_program("make", "by most specs", build_path); });
  check("patch", true, [&] { return require_program("patch", "for %patch", build_path); });
  check("libcurl", true, [] { return std::string(split(curl_version(), ' ').at(0)); });
  check("git", false, [&] { return require_program("git", "for git sources", own_path); });
  check("cuda", false, [&] {
    const auto& toolkit = probe.cuda();
    if (!toolkit) throw Error::failure("no toolkit; only packages with '## CUDA' need one");
    probe.check_cuda_archs(settings.cuda_archs);
    return fmt::format("{} in {}", toolkit->version, toolkit->prefix.string());
  });
  for (const auto& entry : settings.system) {
    check("system " + entry.first, true, [&] { return probe.system(entry.first, entry.second).version; });
  }
  return results;
}

}  // namespace bld::app
