#include "bot/job.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "os/lock.hpp"

namespace bld::bot {
namespace {

using testing::ElementsAre;

TEST(ResultsFolder, GetsOnlyPlainFiles) {
  const os::TempDir folder;
  os::write_file(folder / "private/token", "secret");
  os::write_file(folder / "out/bundle/index.json", "{}", 0600);
  os::write_file(folder / "out/install.sh", "", 04777);
  os::write_file(folder / "out/log.txt", "forged");
  fs::create_symlink(folder / "private/token", folder / "out/summary.md");
  fs::create_directory_symlink(folder / "private", folder / "out/more");
  ASSERT_EQ(::mkfifo((folder / "out/report.json").c_str(), 0644), 0);

  copy_plain_files(folder / "out", folder / "results", "log.txt");
  EXPECT_THAT(os::list_tree(folder / "results"), ElementsAre("bundle", "bundle/index.json", "install.sh"));
  EXPECT_EQ(os::mode_of(folder / "results/install.sh"), 0755);
  EXPECT_EQ(os::mode_of(folder / "results/bundle/index.json"), 0644);
}

TEST(ResultsFolder, LosesTheOldTestsAndThenTheOldest) {
  const os::TempDir folder;
  for (const auto& [name, days] :
       std::map<std::string, int>{{"1/10", 40}, {"2/20", 50}, {"3/30", 3}, {"3/31", 2}, {"4/40", 1}, {"site/5", 90}}) {
    os::write_file(folder / name / "log.txt", std::string(1000, 'x'));
    fs::last_write_time(folder / name, fs::file_time_type::clock::now() - std::chrono::days(days));
  }
  os::write_file(folder / ".bld/1-10.json", "{}");
  const os::FileLock running(folder / ".bld/2-20.lock");

  delete_old_results(folder.path(), std::chrono::days(30), 2500);
  EXPECT_THAT(os::regular_files(folder.path()),
              ElementsAre(".bld/2-20.lock", "2/20/log.txt", "3/31/log.txt", "4/40/log.txt", "site/5/log.txt"));
  delete_old_results(folder.path(), std::chrono::days(30), 1);
  EXPECT_THAT(os::regular_files(folder.path()),
              ElementsAre(".bld/2-20.lock", "2/20/log.txt", "4/40/log.txt", "site/5/log.txt"));
}

}  // namespace
}  // namespace bld::bot
