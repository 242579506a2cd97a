#include "fetch/verify.hpp"

#include "fetch/archive.hpp"
#include "support/testing.hpp"

namespace bld::fetch {
namespace {

std::string other_version(const std::string& url, const std::string& version, const std::string& own = "") {
  return other_version_in_url(
      url, {.url = "https://10.0.0.1/v1.2/p-" + (own.empty() ? version : own) + ".tgz", .release = "p " + version});
}

TEST(Versions, AnAlternateMaySpellTheReleaseInItsOwnWay) {
  for (const auto& [url, version] : std::vector<std::pair<std::string, std::string>>{
           {"apt:zlib=1:1.2.13.dfsg-1", "1.2.13"},
           {"apt:python3.11=3.11.2", "3.11.2"},
           {"apt:ucx=1.18.1+ds", "1.18.1"},
           {"apt:p=1.2~rc1", "1.2-rc1"},
           {"https://example.org/p-2.0.0.tar.bz2", "2.0"},
           {"https://example.org/release-14.0/p-1.2-prebuilt.tgz", "1.2"},
           {"http://127.0.0.1:80/boost_1_80_0.tgz", "1.80.0"},
           {"git+https://example.org/p?obj=main/v1.2&output=/p.tgz", "1.2"},
           {"https://example.org/p-1.2.tgz", "master"}}) {
    EXPECT_EQ(other_version(url, version), "") << url;
  }
  EXPECT_EQ(other_version("apt:data=7.1", "1.2", "7.1"), "");
}

TEST(Versions, AnAlternateOfAnotherReleaseIsToldApart) {
  EXPECT_EQ(other_version("apt:ucx=1.13.1", "1.18.1"), "1.13.1");
  EXPECT_EQ(other_version("apt:python3.11=3.11.2", "3.11.9"), "3.11.2");
  EXPECT_EQ(other_version("https://example.org/v1.2/p-1.2.1.tgz", "1.2.2"), "1.2.1");
  EXPECT_EQ(other_version("https://example.org/v1.2/p-1.2-rc1.tgz", "1.2"), "1.2rc1");
  EXPECT_EQ(other_version("https://example.org/p-1.1.1v.tgz", "1.1.1w"), "1.1.1v");
}

TEST(Versions, OnlyTheFolderOfASeriesMovesOn) {
  EXPECT_EQ(with_series("http://4.16:4/4/4.16/p4-4.16.x", "4.16.0", "5.2.1"), "http://4.16:4/4/5.2/p4-4.16.x");
  EXPECT_EQ(with_series("https://h/v4.x/14/p4/p.tgz", "4.16", "5.0"), "https://h/v5.x/14/p4/p.tgz");
  EXPECT_EQ(with_series("https://h/4.160/4x16/p.tgz", "4.16.0", "4.18.0"), "https://h/4.160/4x16/p.tgz");
}

TEST(Versions, TheFoldersOfAUrlCountOnlyIfNeitherTheFileNorItsTopFolderNamesOne) {
  const os::TempDir folder;
  const Source source{.url = "https://example.org/p-1.2.tgz", .release = "p 1.2"};
  const std::string url = "https://example.org/9.4/p.tar";
  os::write_file(folder / "tree/file", "");
  EXPECT_EQ(other_version_in_url(url, source), "");
  for (const auto& [top, other] : Macros{{"p-1.2", ""}, {"p-1.1", "1.1"}, {"p", "9.4"}}) {
    pack(folder / "tree", top, folder / (top + ".tar"));
    EXPECT_EQ(other_version_in_archive(folder / (top + ".tar"), url, source), other) << top;
  }
}

TEST(Versions, OnlyAWholeVersionAfterTheHostIsReplaced) {
  EXPECT_EQ(with_version("http://1.2:80/1.2/11.2/0.1.2/1.2.1/1x2/p.1.2.tgz", "1.2", "2.0"),
            "http://1.2:80/2.0/11.2/0.1.2/1.2.1/1x2/p.2.0.tgz");
  EXPECT_EQ(with_version("apt:p=1.2+ds", "1.2+ds", "3$1"), "apt:p=3$1");
}

}  // namespace
}  // namespace bld::fetch
