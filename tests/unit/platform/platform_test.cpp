#include "platform/platform.hpp"

#include <fmt/format.h>
#include <gnu/libc-version.h>

#include "sandbox/sandbox.hpp"
#include "support/config.hpp"

namespace bld::config {
namespace {

using namespace platform;

bool can_sandbox() { return error_of(sandbox::require_available) == "(no error)"; }

void write_program(const std::string& path, const std::string& body) {
  os::write_file(path, "#!/bin/sh\n" + body + "\n", 0755);
}

struct Remembered {
  Settings settings;
};

// As a new process would ask.
struct FreshProbe : Remembered, Platform {
  explicit FreshProbe(Settings given) : Remembered{with_helpers(std::move(given))}, Platform(settings) {}
  static Settings with_helpers(Settings given) {
    given.libexec = BLD_BINARY_DIR "/libexec";
    return given;
  }
};

std::string system_version(const Settings& settings, const std::string& name) {
  return FreshProbe(settings).system(name, settings.system.at(name)).version;
}

void write_nvcc(const std::string& prefix, const std::string& version, const std::string& codes,
                const std::string& help) {
  write_program(prefix + "/bin/nvcc", fmt::format(R"(case $1 in
--version) echo 'Copyright (c) 2005-2025'; echo 'Cuda compilation tools, release {0}, V{0}.7';;
--list-gpu-code) printf 'sm_%s\n' {1};;
--help) printf "'sm_%s'," {1} {2};;
--dryrun) echo '#$ _HERE_={3}/bin' >&2;;
*) exit 1;;
esac)",
                                                  version, codes, help, prefix));
}

TEST(Host, TheVersionIsTheFirstDottedNumber) {
  const Macros cases{{"m4 (GNU M4) 1.4.19\n", "1.4.19"},
                     {"perl 5, version 36 (v5.36.0)", "5.36.0"},
                     {"bzip2, Version 1.0.8.", "1.0.8"},
                     {"less 590.", "590"},
                     {"none", ""},
                     {"", ""}};
  for (const auto& [text, version] : cases) EXPECT_EQ(first_version(text), version) << text;
}

TEST(Host, DescribesThisMachineWhateverTheUsersPath) {
  const Workplace place;
  const Settings settings = place.load("");
  write_program(place.path("bin/gcc"), "echo 1.0");
  ::setenv("PATH", (place.path("bin") + ":/usr/bin:/bin").c_str(), 1);
  const Host host = FreshProbe(settings).host();
  const auto printed = [](const std::string& command) {
    return os::run_checked({.argv = {"/bin/sh", "-c", command}, .env = sandbox::base_environment()});
  };
  EXPECT_EQ(host.compiler.version + "\n", printed("gcc -dumpfullversion"));
  EXPECT_EQ(host.glibc, ::gnu_get_libc_version());
  EXPECT_THAT(printed("ld --version"), HasSubstr(" " + host.binutils));
  EXPECT_THAT(host.default_arch(), testing::MatchesRegex("[a-z]+[0-9]*_amd64_gcc[0-9]+"));
}

TEST(Host, TakesTheCompilerFromItsEntry) {
  BLD_NEEDS(can_sandbox(), "needs a sandbox");
  const Workplace place;
  write_program(place.path("my gcc/bin/gcc"), "[ $1 = --version ] && echo 'gcc (vendor 1.25) 14.1.0' || echo 14.1.0");
  write_program(place.path("my gcc/bin/ld"), "echo GNU ld 2.99");
  const Settings settings = place.load("system: {gcc: {prefix: my gcc}}");
  const Host host = FreshProbe(settings).host();
  EXPECT_EQ(fmt::format("{} {} {}", host.compiler.version, host.binutils, host.compiler.prefix.string()),
            "14.1.0 2.99 " + place.path("my gcc"));
}

TEST(Host, ProbesSystemPackagesInTheSandbox) {
  BLD_NEEDS(can_sandbox() && os::find_program("pkg-config"), "needs a sandbox and pkg-config");
  const Workplace place;
  write_program(place.path("opt/bin/tool"), "echo tool2 3.4 >&2");
  os::write_file(place.path("opt/lib/pkgconfig/libthing.pc"), "Name: t\nDescription: t\nVersion: 5.6\n");
  const Settings settings = place.load(fmt::format(R"(system:
  tool: {{prefix: opt}}
  thing: {{prefix: opt}}
  fixed: {{version: 7}}
  quiet: {{probe: "true"}}
  walled: {{prefix: opt, probe: 'test ! -e {} && ! touch "$PREFIX/x" 2>/dev/null && tool'}}
  bash: {{prefix: opt}}
  broken: {{probe: echo sorry; exit 3, hint: ask the admin}}
  nowhere: {{prefix: absent, version: 1}}
)",
                                                   place.path("build.yaml")));
  const Macros versions{{"tool", "3.4"}, {"thing", "5.6"}, {"fixed", "7"}, {"quiet", "system"}, {"walled", "3.4"}};
  for (const auto& [name, version] : versions) EXPECT_EQ(system_version(settings, name), version) << name;
  const Macros errors{{"bash", "write 'bash: {probe: COMMAND}'"},
                      {"broken",
                       "build.yaml:8:3: error: the system package 'broken' is missing: 'echo sorry; exit 3' ended with "
                       "status 3\nnote: it printed: sorry\nhint: ask the admin\n"},
                      {"nowhere", "there is no folder"}};
  for (const auto& item : errors) {
    EXPECT_THAT(error_of([&] { system_version(settings, item.first); }), HasSubstr(item.second));
  }
}

TEST(Host, RemembersAProbeUntilWhatItReadsChanges) {
  const Workplace place;
  write_program(place.path("opt/bin/tool"), "exec " + place.path("real") + " \"$PREFIX\"");
  // Each real run prints another identity.
  const auto write_real = [&](const std::string& major) {
    write_program(place.path("real"), "echo " + major + ".$(cat \"$1/share/minor\") $(date +%N)");
  };
  write_real("1");
  os::write_file(place.path("opt/share/minor"), "0");
  Settings settings = place.load("system: {tool: {prefix: opt}}", {.sandbox = "none"});
  const auto identity = [&] { return FreshProbe(settings).system("tool", settings.system.at("tool")).identity; };

  const std::string first = identity();
  EXPECT_EQ(identity(), first);
  write_real("2");
  EXPECT_EQ(system_version(settings, "tool"), "2.0");
  os::append_file(place.path("opt/share/minor"), "1");
  EXPECT_EQ(system_version(settings, "tool"), "2.01");

  const std::string before = identity();
  os::append_file(fs::directory_iterator(settings.cache_dir / "plan")->path(), "damage");
  const std::string after = identity();
  EXPECT_NE(after, before);

  // A cache that cannot be written only costs time.
  settings.cache_dir = "/dev/null/cache";
  EXPECT_EQ(system_version(settings, "tool"), "2.01");
}

TEST(Host, WithoutASandboxAnAnswerFromSandboxNoneStillServes) {
  BLD_NEEDS(can_sandbox(), "needs a sandbox");
  const Workplace place;
  Settings settings = place.load("system: {a: {probe: echo 1.5}}");
  ::setenv("PATH", place.path("no-bubblewrap").c_str(), 1);
  EXPECT_THAT(error_of([&] { system_version(settings, "a"); }), HasSubstr("bwrap"));
  for (const bool sandboxed : {false, true}) {
    settings.sandbox = sandboxed;
    EXPECT_EQ(system_version(settings, "a"), "1.5");
  }
}

TEST(Host, FindsTheCudaToolkitInOrder) {
  const Workplace place;
  for (const char* version : {"11.1", "11.2", "11.3", "11.4"}) write_nvcc(place.path(version), version, "80", "");
  write_program(place.path("wrappers/nvcc"), "exec " + place.path("11.1/bin/nvcc") + " \"$@\"");
  const auto found = [&](const std::string& yaml) {
    const Settings settings = place.load(yaml, {.sandbox = "none"});
    const auto toolkit = FreshProbe(settings).toolkit(gpu::cuda()).found();
    return toolkit ? toolkit->version + " " + toolkit->prefix.filename().string() : "none";
  };
  ::setenv("PATH", (place.path("wrappers") + ":/usr/bin:/bin").c_str(), 1);
  EXPECT_EQ(found(""), "11.1.7 11.1");
  ::setenv("CUDA_PATH", place.path("11.2").c_str(), 1);
  EXPECT_EQ(found(""), "11.2.7 11.2");
  ::setenv("CUDA_HOME", place.path("11.3/").c_str(), 1);
  EXPECT_EQ(found("system: [cuda]"), "11.3.7 11.3");
  EXPECT_EQ(found("system: {cuda: {prefix: 11.4}}"), "11.4.7 11.4");
  ::setenv("CUDA_HOME", place.path("wrappers").c_str(), 1);
  EXPECT_EQ(found(""), "none");
  const Settings settings = place.load("system: [cuda]");
  EXPECT_THAT(error_of([&] { system_version(settings, "cuda"); }), HasSubstr("wrappers, which has no bin/nvcc"));
}

TEST(Host, ChecksCudaArchitecturesAgainstWhatNvccOffers) {
  const Workplace place;
  write_nvcc(place.path("13"), "13.0", "75 80 90 100 110 120", "90a 100f");
  write_nvcc(place.path("12"), "12.9", "70 80 90 100 101 120", "90a");
  const std::vector<Strings> cases{{"13", "90 90a 100f 120", "(no error)"},
                                   {"13", "70 80", "architecture 70\nnote: 70 was dropped"},
                                   {"13", "101", "CUDA 13 renamed 101 to 110"},
                                   {"12", "110", "before CUDA 13, 110 is named 101"},
                                   {"12", "100f", "it has 100, but not with the suffix 'f'"},
                                   {"12", "85 130", "85, 130\nnote: it does not know 85\nnote: 130 needs a newer"},
                                   {"absent", "80", "there is no CUDA toolkit: CUDA_HOME is"}};
  const Settings settings = place.load("");
  for (const Strings& item : cases) {
    ::setenv("CUDA_HOME", place.path(item[0]).c_str(), 1);
    EXPECT_THAT(error_of([&] { FreshProbe(settings).toolkit(gpu::cuda()).check(words(item[1])); }), HasSubstr(item[2]));
  }
}

TEST(Host, AgreesWithTheRealNvcc) {
  const Workplace place;
  const Settings settings = place.load("");
  FreshProbe probe(settings);
  const auto toolkit = probe.toolkit(gpu::cuda()).found();
  if (!toolkit) GTEST_SKIP() << "needs a CUDA toolkit";
  EXPECT_TRUE(fs::exists(toolkit->prefix / "bin/nvcc.profile"));
  for (const std::string arch : {"35", "70", "80", "80a", "90a", "90f", "100f", "101", "110", "120"}) {
    const Strings dry_run{toolkit->prefix / "bin/nvcc", "--dryrun", "-arch=sm_" + arch, "-x", "cu", "-c", "/dev/null"};
    EXPECT_EQ(error_of([&] { probe.toolkit(gpu::cuda()).check({arch}); }) == "(no error)",
              os::run({.argv = dry_run}).ok())
        << arch;
  }
}

}  // namespace
}  // namespace bld::config
