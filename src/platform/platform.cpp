#include "platform/platform.hpp"

#include <fmt/format.h>
#include <gnu/libc-version.h>

#include "sandbox/sandbox.hpp"

namespace bld::platform {
namespace {

// The vendor's part of `gcc --version` may hold another number first.
constexpr std::string_view kCompilerProbe = "gcc -dumpfullversion -dumpversion; gcc --version";

// A compiler may have been configured with a linker that is not in PATH.
constexpr const char* kLinkerProbe = R"sh({ "$(gcc -print-prog-name=ld)" --version || ld --version; })sh";

fs::path memo_file(const BuildSettings& settings) {
  Strings folders(settings.specs.begin(), settings.specs.end());
  if (!settings.image.digest.empty()) folders.push_back(settings.image.digest);
  return settings.cache_dir / "plan" / (sha256(trace::pack_fields(folders)).substr(0, 16) + ".memo");
}

// "debian12", "almalinux9", "ubuntu2404"
std::string distribution_of(const os::Sysroot& system) {
  std::optional<std::string> text = os::read_if_exists(system.on_disk("/etc/os-release"));
  if (!text) text = os::read_if_exists(system.on_disk("/usr/lib/os-release"));
  std::map<std::string, std::string> values{{"ID", "linux"}};
  for (const auto& line : lines(text.value_or(""))) {
    const Strings parts = words(line, "=\"'");
    if (parts.size() == 2) values[parts[0]] = parts[1];
  }
  // Minor releases are compatible, except that Ubuntu's second number is a month.
  const std::string& version = values["VERSION_ID"];
  std::string name = to_lower(values["ID"] + (values["ID"] == "ubuntu" ? version : split(version, '.')[0]));
  std::erase_if(name, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0; });
  return name;
}

Error missing_system_package(const std::string& name, const SystemEntry& entry, const std::string& reason) {
  return Error::usage(fmt::format("the system package '{}' is missing: {}", name, reason))
      .at(entry.place)
      .hint(entry.hint.empty() ? "install it, or correct its 'prefix' or 'probe' under 'system'" : entry.hint);
}

os::Sysroot sysroot_of(const BuildSettings& settings) {
  std::vector<fs::path> roots = settings.upstreams;
  roots.push_back(settings.root);
  return {settings.image.folder, roots};
}

std::string pkg_config_probe(const std::string& name, const fs::path& prefix) {
  return fmt::format("{}pkg-config --modversion {} 2>/dev/null || pkg-config --modversion {}",
                     prefix.empty() || prefix == "/usr" ? "" : "export PKG_CONFIG_LIBDIR=$PKG_CONFIG_PATH; ",
                     shell_quote(name), shell_quote("lib" + name));
}

}  // namespace

Platform::Platform(const BuildSettings& settings)
    : settings_(settings),
      sysroot_(sysroot_of(settings)),
      box_{settings.sandbox, sysroot_.is_image() ? sandbox::image_system(sysroot_.image()) : sandbox::host_system()},
      memo_(memo_file(settings)),
      prober_(settings, box_, memo_) {}

sandbox::Box Platform::box() const {
  sandbox::Box box = box_;
  prober_.show_binutils(box);
  return box;
}

void Platform::try_compiler(const std::string& driver, bool sandboxed) {
  const std::string program = driver == "g++" ? "#include <iostream>\nint main() { std::cout << 42; }"
                                              : "#include <stdio.h>\nint main(void) { printf(\"%d\", 42); }";
  const std::string script = fmt::format("exec 2>&1; echo {} | {} -x {} - -o trial && ./trial", shell_quote(program),
                                         driver, driver == "g++" ? "c++" : "c");
  // Without a sandbox, /tmp is the host's. It may forbid running programs, which the cache's folder rarely does.
  const os::TempDir folder(settings_.cache_dir);
  sandbox::Box box = prober_.box_for({.prefix = prober_.prefix_of("gcc")}, sandboxed);
  box.cwd = sandboxed ? "/tmp" : folder.path();
  const os::Result result = os::run(sandbox::wrap(box, {"/bin/bash", "-c", script}));
  if (result.ok() && result.out.ends_with("42")) return;
  constexpr size_t kShownBytes = 600;
  throw Error::failure(driver + " cannot make a program that runs")
      .note("it printed: " + std::string(trim(result.out + result.err)).substr(0, kShownBytes));
}

bool Platform::has_program(const std::string& name, const fs::path& prefix) const {
  return sysroot_.has_program(name, prefix.empty() ? std::string(sandbox::kHostPath) : (prefix / "bin").string());
}

void Platform::require_same(const Plan& plan) {
  Strings differences;
  const auto compare = [&](const std::string& what, const std::string& planned, const std::string& found) {
    if (planned != found) differences.push_back(what);
  };
  compare("the distribution", plan.host.distribution + plan.host.machine, host().distribution + host().machine);
  compare("glibc", plan.host.glibc, host().glibc);
  compare("binutils", plan.host.binutils, host().binutils);
  compare("the compiler", plan.host.compiler.identity, host().compiler.identity);
  for (const Package& package : plan.packages()) {
    if (!package.system || package.adopted) continue;
    const auto listed = settings_.system.find(package.name);
    const SystemEntry entry = listed != settings_.system.end() ? listed->second : SystemEntry{};
    compare(package.name, package.system->identity, system(package.name, entry).identity);
  }
  if (differences.empty()) return;
  throw Error::failure("this machine differs from the one that planned the build, in " + join(differences, ", "))
      .hint("use nodes with the compiler and system of the submitting host");
}

const Host& Platform::host() {
  const std::lock_guard lock(mutex_);
  if (host_) return *host_;

  const auto listed = settings_.system.find("gcc");
  const SystemEntry gcc = listed != settings_.system.end() ? listed->second : SystemEntry{};
  Host host;
  host.distribution = distribution_of(sysroot_);
  host.machine = sysroot_.machine().name;
  host.compiler.prefix = "/usr";
  if (!gcc.prefix.empty() || !gcc.probe.empty() || !gcc.version.empty() || has_program("gcc", {})) {
    host.compiler = system("gcc", gcc);
  }
  const auto version_from = [&](const std::string& command, const fs::path& prefix) {
    const bool trusted = prefix.empty() && prober_.prefix_of("binutils").empty();
    return first_version(prober_.ask({fmt::format("{} 2>/dev/null || :", command), prefix, trusted}).out);
  };
  host.binutils = version_from(gcc.prefix.empty() ? "ld --version" : kLinkerProbe, gcc.prefix);
  host.glibc = version_from("getconf GNU_LIBC_VERSION", {});
  if (host.glibc.empty())
    host.glibc =
        sysroot_.is_image()
            ? version_from(fmt::format("/lib64/libc.so.6 || /lib/{}/libc.so.6", sysroot_.machine().multiarch), {})
            : ::gnu_get_libc_version();
  return host_.emplace(std::move(host));
}

Toolkit& Platform::toolkit(const gpu::Kind& kind) {
  const std::lock_guard lock(mutex_);
  return toolkits_.try_emplace(kind.key, kind, sysroot_, prober_).first->second;
}

SystemPackage Platform::system(const std::string& name, const SystemEntry& entry) {
  const std::lock_guard lock(mutex_);
  const std::string key = shell_join({name, entry.prefix, entry.probe, entry.version});
  if (const auto known = systems_.find(key); known != systems_.end()) return known->second;
  try {
    return systems_.emplace(key, probe_system(name, entry)).first->second;
  } catch (const Error& error) {
    lacks_a_package_ = true;
    throw sysroot_.is_image() ? error.note("it must be in the image, which takes the host's place") : error;
  }
}

SystemPackage Platform::probe_system(const std::string& name, const SystemEntry& entry) {
  std::error_code ignored;
  if (!entry.prefix.empty() && !fs::is_directory(sysroot_.on_disk(entry.prefix), ignored)) {
    throw missing_system_package(name, entry, "there is no folder " + entry.prefix.string());
  }
  Probe probe{entry.probe, entry.prefix};
  const gpu::Kind* kind = gpu::find_kind(name);
  const std::optional<SystemPackage> of_gpu = kind != nullptr ? toolkit(*kind).found() : std::nullopt;
  if (probe.prefix.empty() && of_gpu) probe.prefix = of_gpu->prefix;
  const fs::path prefix = probe.prefix.empty() ? "/usr" : probe.prefix;

  bool guessed = false;
  if (probe.command.empty()) {
    if (!entry.version.empty()) return {entry.version, entry.version, prefix};
    if (of_gpu) return {of_gpu->version, of_gpu->identity, prefix};
    if (kind != nullptr) throw missing_system_package(name, entry, toolkit(*kind).why_not());
    const std::string program = name == "binutils" ? "ld" : name;
    guessed = !has_program(program, entry.prefix);
    if (name == "gcc" && guessed) throw missing_system_package(name, entry, "there is no gcc in " + prefix.string());
    probe.trusted = name == "gcc" && entry.prefix.empty() && prober_.prefix_of("binutils").empty();
    probe.command = name == "gcc" ? std::string(kCompilerProbe)
                    : guessed     ? pkg_config_probe(name, entry.prefix)
                                  : shell_quote(program) + " --version";
  }

  const os::Result result = prober_.ask(probe);
  const std::string printed(trim(result.out));
  if (!result.ok()) {
    constexpr size_t kShownBytes = 600;
    const std::string reason = guessed ? "it is no program, and pkg-config does not know it"
                               : result.timed_out
                                   ? fmt::format("'{}' did not end", probe.command)
                                   : fmt::format("'{}' ended with status {}", probe.command, result.status);
    Error error = missing_system_package(name, entry, reason);
    if (!guessed && !printed.empty()) error = error.note("it printed: " + printed.substr(0, kShownBytes));
    if (!entry.probe.empty()) throw Error(error);
    throw error.note(
        fmt::format("if it is installed, write '{0}: {{probe: COMMAND}}' with a command that prints its "
                    "version, or '{0}: {{version: NUMBER}}'",
                    name));
  }
  const std::string version = entry.version.empty() ? first_version(printed) : entry.version;
  return {version.empty() ? "system" : version, printed, prefix};
}

}  // namespace bld::platform
