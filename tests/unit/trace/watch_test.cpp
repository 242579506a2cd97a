#include "trace/watch.hpp"

#include <random>

#include "support/testing.hpp"
#include "trace/host_files.hpp"
#include "trace/path_walker.hpp"

namespace bld::trace {
namespace {

using Kind = os::Access::Kind;
using testing::Contains;
using testing::Not;

class Tracing : public testing::Test {
 protected:
  // Each as the letter of its kind, and its path below the folder.
  Strings uses(const std::string& script) {
    Watch watch = Watch::of_section(BLD_BINARY_DIR "/libexec/bld-shim", {folder / "ignored"});
    os::run(watch.wrap({.enabled = false, .cwd = folder}, {"/bin/bash", "-c", script}));
    Strings found;
    for (const os::Access& access : watch.take())
      found.push_back(access.letter() + replace_all(access.path, (folder / "").native(), " "));
    return found;
  }

  os::TempDir scratch;
  fs::path folder = fs::canonical(scratch.path());
  Memo memo{folder / "memo"};
  HostFiles host{memo};
};

TEST_F(Tracing, ASectionReportsEachUseOnceAndWithoutLinks) {
  os::write_file(folder / "real/file", "");
  fs::create_symlink("real", folder / "link");
  const Strings found = uses("cat link/file link/file ignored; test -e missing; echo >>log; ls real");
  EXPECT_THAT(found, testing::IsSupersetOf({"k link", "r real/file", "p missing", "a log", "l real"}));
  EXPECT_EQ(std::ranges::count(found, "r real/file"), 1);
  EXPECT_THAT(found, Not(Contains("r ignored")));
}

TEST_F(Tracing, TheLoadersReadIsToldFromAProgramsOwn) {
  os::write_file(folder / "a.so", "");
  os::write_file(folder / "b.so", "");
  EXPECT_THAT(uses("LD_PRELOAD=./a.so cat b.so"), testing::IsSupersetOf({"R a.so", "r b.so"}));
}

TEST_F(Tracing, AWalkEndsWhereTheKernelsDoes) {
  std::mt19937 random(3);
  const Strings names{"a", "b", "l", "m", ".", "..", "absent"};
  for (const char* file : {"a/a/b", "a/b", "b"}) os::write_file(folder / file, "");
  for (const auto& [link, target] : std::map<std::string, std::string>{
           {"l", "a/a"}, {"m", "m"}, {"a/l", "../b"}, {"a/m", folder / "a"}, {"a/a/l", ".."}})
    fs::create_symlink(target, folder / link);
  PathWalker walker([](const os::Access&) {});
  int found = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string path = folder;
    for (size_t depth = random() % 4; depth-- > 0;) path += "/" + names[random() % names.size()];
    const os::Access end = walker.follow({Kind::kRead, path + "/b"}, round % 2 == 0);
    std::error_code none;
    const fs::path real = fs::canonical(path + "/b", none);
    ASSERT_EQ(end.stamp == os::Access::kAbsent ? "" : end.path, real.native()) << path;
    found += none ? 0 : 1;
  }
  EXPECT_GT(found, 200);
}

TEST_F(Tracing, ARecordHoldsUntilTheFileChanges) {
  const std::string file = folder / "file";
  os::write_file(file, "1");
  Reads reads;
  const os::Access read{Kind::kRead, file, os::stamp_of(file)};
  add_host_read(reads, read, host);
  EXPECT_EQ(host.state_like(file, reads.at(file)), reads.at(file));
  os::write_file(file, "22");
  EXPECT_NE(host.state_like(file, reads.at(file)), reads.at(file));
  EXPECT_EQ(host.state_seen(read), state::kUnsettled);
}

TEST_F(Tracing, OnlyTheListedKindsOfPathsAreLeftOut) {
  const auto counts = [&](const std::string& path, bool by_loader) {
    Reads reads;
    add_host_read(reads, {Kind::kRead, path, "1.1.1.1", by_loader}, host);
    return !reads.empty();
  };
  EXPECT_FALSE(counts("/etc/ld.so.conf.d/cuda.conf", false));
  EXPECT_FALSE(counts("/proc/cpuinfo", false));
  EXPECT_FALSE(counts("/usr/lib64/libpcre2-8.so.0", true));
  EXPECT_TRUE(counts("/usr/lib64/libpcre2-8.so.0", false));
  EXPECT_TRUE(counts("/usr/lib64/python3.9/lib-dynload/math.so", true));
  EXPECT_TRUE(counts("/etc/passwd.conf", false));
  EXPECT_TRUE(counts("/system/file", false));
}

}  // namespace
}  // namespace bld::trace
