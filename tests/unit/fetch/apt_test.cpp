#include <fmt/format.h>

#include <thread>

#include "fetch/fixture.hpp"
#include "fetch/guard.hpp"
#include "fetch/request.hpp"

namespace bld::fetch {
namespace {

// The real apt, told through APT_CONFIG that the machine's repositories are on our server.
class AptSource : public FetchTest {
 protected:
  void SetUp() override {
    BLD_NEEDS(os::find_program("apt-get"), "needs apt");
    sh("mkdir -p etc/{sources.list.d,apt.conf.d,preferences.d} www/debian/{pool,dists/s/main/source}");
    os::write_file(dir / "apt.conf",
                   fmt::format("Dir::Etc \"{0}/etc\";\nAPT::Update::Post-Invoke {{ \"touch {0}/hook\"; }};\n",
                               dir.path().string()));
    os::write_file(dir / "etc/sources.list",
                   "deb [arch=amd64 trusted=yes signed-by=/none] " + http("down/third") + " s main\n");
    os::write_file(dir / "etc/sources.list.d/main.sources",
                   "Types: deb\nURIs: " + http("ok/debian") + "\nSuites: s\nComponents: main\nTrusted: yes\n");
  }

  // Returns the digest of its upstream archive.
  std::string add_package(const std::string& name, const std::string& version, const std::string& upstream) {
    const std::string file = name + "_" + upstream + ".orig.tar.gz";
    std::string digest = publish("debian/pool/" + file, file);
    os::append_file(
        dir / "www/debian/dists/s/main/source/Sources",
        fmt::format("Package: {0}\nBinary: {0}\nVersion: {1}\nDirectory: pool\nChecksums-Sha256:\n {2} {3} {4}\n\n",
                    name, version, digest, fs::file_size(dir / "www/debian/pool" / file), file));
    sh("cd www/debian/dists/s; f=main/source/Sources; printf 'Suite: s\nComponents: main\nDate: %s\nSHA256:\n %s %s "
       "%s\n' "
       "\"$(LC_ALL=C date -Ru)\" $(sha256sum < $f | cut -c-64) $(stat -c %s $f) $f > Release");
    return digest;
  }

  long asked_for(const std::string& part) const {
    const Strings all = requests();
    return std::count_if(all.begin(), all.end(), [&](const std::string& line) { return has_text(line, part); });
  }

 private:
  ScopedEnv config_{"APT_CONFIG", dir / "apt.conf"};
};

TEST_F(AptSource, ParallelFetchesShareOneUpdate) {
  const std::string digest = add_package("zed", "1:1.2.dfsg-3", "1.2.dfsg");
  Fetcher fetcher = make_fetcher();
  std::vector<std::jthread> threads;
  for (const char* version : {"1:1.2.dfsg-3", "1:1.2.dfsg-1", "1.2.dfsg", "1.2"}) {
    threads.emplace_back([&, version] {
      EXPECT_EQ(
          error_of([&] { EXPECT_EQ(fetcher.fetch({.url = std::string("apt:zed=") + version}).used.sha256, digest); }),
          "(no error)");
    });
  }
  threads.clear();
  EXPECT_EQ(asked_for("/source/Sources "), 1);
  EXPECT_EQ(asked_for("third"), 0);
  EXPECT_FALSE(fs::exists(dir / "hook"));

  // The index of an earlier run is brought up to date when it lacks a package.
  const std::string later = add_package("later", "2-1", "2");
  EXPECT_EQ(get("apt:later=2").used.sha256, later);
}

TEST_F(AptSource, FindsAnotherReleasesArchiveOnlyByItsDigest) {
  add_package("zed", "2.0-1", "2.0");
  const std::string old = publish("debian/pool/zed_1.0.orig.tar.xz");
  os::write_file(dir / "etc/sources.list", "deb [trusted=yes signed-by=/none] " + http("ok/third") + " s main\n");
  EXPECT_THAT(refusal("apt:zed=1.0"), testing::AllOf(HasSubstr("has zed only as 2.0-1"), HasSubstr("third failed")));
  EXPECT_EQ(get("apt:zed=1.0-1", old).file.filename(), "zed_1.0.orig.tar.xz");
  fs::create_directories(dir / "www/debian/pool/main/libn/libnew");
  const std::string other = publish("debian/pool/main/libn/libnew/libnew_3.orig.tar.gz");
  EXPECT_EQ(get("apt:libnew=3", other).used.sha256, other);
  EXPECT_THAT(refusal("apt:-o=x"), HasSubstr("apt:NAME=VERSION"));
}

TEST_F(AptSource, GivesAFurtherArchiveOfAPackage) {
  add_package("zed", "2.0-1", "2.0");
  const std::string part = publish("debian/pool/zed_2.0.orig-extra.tar.gz");
  EXPECT_EQ(get("apt:zed=2.0?component=extra", part).file.filename(), "zed_2.0.orig-extra.tar.gz");
  EXPECT_THAT(refusal("apt:zed=2.0?component=../x"), HasSubstr("component=PART"));
}

TEST_F(AptSource, GoesThroughTheGuard) {
  const std::string digest = add_package("zed", "2.0-1", "2.0");
  const Guard closed(Strings{});
  settings.guard = closed.url();
  EXPECT_THAT(refusal("apt:zed=2.0"), HasSubstr("only from public addresses"));
  EXPECT_EQ(asked_for("/"), 0);
  const Guard open(Strings{http("")});
  settings.guard = open.url();
  EXPECT_EQ(get("apt:zed=2.0").used.sha256, digest);
}

TEST(AptSources, BecomeSourceEntriesWithTheDistributionFirst) {
  auto entries = parse_source_lines(
      "deb [ arch=amd64 signed-by=/k.gpg ] http://third/ noble stable # note\n"
      "# deb http://off noble main\ndeb cdrom:[Disc 1]/ noble main\ndeb-src [signed-by=/k.gpg] http://third noble "
      "stable\n");
  append(entries,
         parse_stanzas("Types: deb\nURIs: http://off\nSuites: noble\nEnabled: no\n\n"
                       "types: deb\n# note\nURIs: http://own\nSuites: noble\n noble-updates\nComponents: main\n"
                       "Signed-By:\n KEY\n .\n END\n"));
  Strings texts;
  for (const auto& repository : source_repositories(entries, "noble")) texts.push_back(repository.sources);
  EXPECT_EQ(texts,
            (Strings{"Types: deb-src\nURIs: http://own\nsuites: noble\n noble-updates\ncomponents: main\n"
                     "signed-by: \n KEY\n .\n END\n\n",
                     "Types: deb-src\nURIs: http://third\nsuites: noble\ncomponents: stable\nsigned-by: /k.gpg\n\n"}));
}

}  // namespace
}  // namespace bld::fetch
