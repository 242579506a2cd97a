#include "os/process.hpp"
#include "support/testing.hpp"

namespace bld::os {
namespace {

TEST(Process, CapturesMoreThanAPipeHolds) {
  const Result result = run({{"/bin/sh", "-c", "head -c 300000 /dev/zero; head -c 200000 /dev/zero >&2; exit 3"}});
  EXPECT_EQ(std::tuple(result.status, result.out.size(), result.err.size()), std::tuple(3, 300000U, 200000U));
}

TEST(Process, DoesNotWaitForWhatTheChildLeftRunning) {
  EXPECT_EQ(run({{"/bin/sh", "-c", "sleep 1000 & echo done"}}).out, "done\n");
  EXPECT_TRUE(run({.argv = {"sleep", "1000"}, .timeout_seconds = 0.05}).timed_out);
  EXPECT_THAT(error_of([] { run({{"no-such-program"}}); }), testing::HasSubstr("cannot run 'no-such-program'"));
}

TEST(Files, ACopyKeepsLinksTimesAndTheTreesDigest) {
  const TempDir folder;
  write_file(folder / "a/sub/run", "x", 0755);
  fs::create_symlink("nowhere", folder / "a/link");
  fs::last_write_time(folder / "a/sub/run", fs::last_write_time(folder / "a/sub/run") - std::chrono::hours(9));
  copy_tree(folder / "a", folder / "b");
  EXPECT_EQ(list_tree(folder / "b"), (Strings{"link", "sub", "sub/run"}));
  EXPECT_TRUE(fs::last_write_time(folder / "a/sub/run") == fs::last_write_time(folder / "b/sub/run"));
  write_file(folder / "b/.git/index", "not content");
  EXPECT_EQ(sha256_tree(folder / "a"), sha256_tree(folder / "b"));
  fs::permissions(folder / "b/sub/run", fs::perms{0644});
  EXPECT_NE(sha256_tree(folder / "a"), sha256_tree(folder / "b"));
}

TEST(Files, WithinGoesByWholeNames) {
  EXPECT_TRUE(is_within("/a/b", "/a") && is_within("/a", "/a"));
  EXPECT_FALSE(is_within("/ab", "/a") || is_within("/a/../b", "/a"));
}

}  // namespace
}  // namespace bld::os
