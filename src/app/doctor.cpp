#include "app/doctor.hpp"

#include <fmt/format.h>

#include <curl/curl.h>
#include "builder/check.hpp"
#include "isa/cpu.hpp"
#include "os/lock.hpp"
#include "platform/platform.hpp"
#include "relocate/relocate.hpp"
#include "sandbox/sandbox.hpp"

namespace bld::app {
namespace {

// How to install what has those names in Debian and in Red Hat's family.
std::string install_hint(const std::string& debian, const std::string& red_hat) {
  return fmt::format("run 'apt-get install {}' or 'dnf install {}'", debian, red_hat);
}

std::string require_program(bool found, const std::string& name, const std::string& purpose,
                            const std::string& red_hat = "") {
  if (found) return "found";
  throw Error::failure(fmt::format("not found; it is needed {}", purpose))
      .hint(install_hint(name, red_hat.empty() ? name : red_hat));
}

std::string check_root(const fs::path& root) {
  relocate::check_root_for_builds(root, kDefaultPadding);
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
  const auto for_bld = [&](const std::string& name, bool needed, const std::string& purpose) {
    check(name, needed, [&] { return require_program(os::find_program(name).has_value(), name, purpose); });
  };
  const auto for_builds = [&](const std::string& name, const std::string& purpose) {
    check(name, true, [&] {
      return require_program(probe.sysroot().has_program(name, std::string(sandbox::kHostPath)), name, purpose);
    });
  };

  check("config", true, [&] { return settings.file.empty() ? "none" : settings.file.string(); });
  if (!settings.image_source.empty()) check("image", true, [&] { return settings.image_source; });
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
  // A sandbox that cannot be made has its own row, and is not the compiler's fault.
  const bool sandboxed =
      settings.sandbox && std::ranges::find(results, "sandbox", &Checkup::name)->status == std::string_view("ok");
  const auto try_compiler = [&](const std::string& driver, const std::string& debian, const std::string& red_hat) {
    try {
      probe.try_compiler(driver, sandboxed);
    } catch (const Error& error) {
      throw error.hint(probe.host().compiler.prefix == "/usr"
                           ? install_hint(debian, red_hat)
                           : "load the compiler's module if it lacks a library; if it needs another assembler or "
                             "linker, add 'binutils: {prefix: FOLDER}' under 'system' in build.yaml");
    }
  };
  check("compiler", true, [&] {
    const Host& host = probe.host();
    if (host.compiler.version.empty()) throw Error::failure("the host has no gcc").hint(install_hint("g++", "gcc-c++"));
    try_compiler("gcc", "gcc libc6-dev", "gcc glibc-devel");
    return fmt::format("gcc {}, binutils {}, glibc {}, {}", host.compiler.version, host.binutils, host.glibc,
                       host.distribution);
  });
  // A stack in C can do without g++, but one that is there must work.
  const auto own_gcc = settings.system.find("gcc");
  const bool has_cxx = probe.has_program("g++", own_gcc != settings.system.end() ? own_gcc->second.prefix : "");
  check("c++", has_cxx, [&] {
    require_program(has_cxx, "g++", "for packages in C++", "gcc-c++");
    try_compiler("g++", "g++", "gcc-c++");
    return "g++ compiles and links";
  });
  for_bld("patchelf", true, "to set RUNPATHs");
  for_builds("make", "by most specs");
  for_builds("patch", "for %patch");
  check("libcurl", true, [] { return std::string(split(curl_version(), ' ').at(0)); });
  for_bld("git", false, "for git sources");
  for_bld("skopeo", false, "for images from a registry");
  check("qemu", false, [&] {
    if (!sandbox::find_qemu(probe.sysroot().machine())) {
      throw Error::failure("not found; it is needed to test on older CPUs")
          .hint(install_hint("qemu-user-static", "qemu-user-static"));
    }
    const os::TempDir scratch;
    const fs::path folder = fs::canonical(scratch.path());
    sandbox::Box box = probe.box();
    box.enabled = sandboxed;
    box.mounts.push_back({sandbox::Mount::Kind::kWritable, folder, folder});
    const builder::OldCpu cpu(settings, words(probe.sysroot().machine().levels).at(0), box, folder / "cpu",
                              folder / "cpu");
    if (!cpu.obstacle().empty())
      throw Error::failure(cpu.obstacle()).hint("without it, no variant gets the grade 'tested'");
    return "it runs programs on a " + cpu.name();
  });
  check("nested sandbox", !settings.ci.results.empty(), [] {
    sandbox::require_nesting();
    return "it works; only the bot needs it";
  });
  for (const gpu::Kind* kind : gpu::kinds()) {
    check(kind->key, false, [&] {
      const auto& toolkit = probe.toolkit(*kind).found();
      if (!toolkit)
        throw Error::failure(fmt::format("no toolkit; only packages with '## {}' need one", variable_stem(kind->key)));
      probe.toolkit(*kind).check(settings.gpu_archs);
      return fmt::format("{} in {}", toolkit->version, toolkit->prefix.string());
    });
  }
  for (const auto& entry : settings.system) {
    check("system " + entry.first, true, [&] { return probe.system(entry.first, entry.second).version; });
  }
  return results;
}

}  // namespace bld::app
