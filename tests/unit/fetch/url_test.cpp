#include "fetch/url.hpp"

#include <random>

#include "fetch/fetcher.hpp"
#include "fetch/fixture.hpp"
#include "fetch/request.hpp"

namespace bld::fetch {
namespace {

TEST(Urls, HavePublicFormsAndFileNames) {
  const std::vector<std::array<std::string, 3>> cases{
      {"https://u:p@w@host:8/a@b/x%20y.tgz", "https://host:8/a@b/x%20y.tgz", "x y.tgz"},
      {"https://u:p/w@host/x.tgz", "https://host/x.tgz", "x.tgz"},
      {"http://[::1]:80/a@b", "http://[::1]:80/a@b", "a@b"},
      {"https://host/get?password=s&id=1&output=/x.zip", "https://host/get?id=1&output=/x.zip", "x.zip"},
      {"https://host/x.tgz?no-cmssdt-cache=1", "https://host/x.tgz", "x.tgz"},
      {"https://host/%2e%2e", "https://host/%2e%2e", "download"},
      {"git+https://:@host/r.git?output=/../../x.tgz", "git+https://host/r.git?output=/../../x.tgz", "x.tgz"},
      {"pip://a/1", "pip://a/1", "source.tar.gz"},
  };
  for (const auto& [url, shown, name] : cases) {
    EXPECT_EQ(public_url(url), shown);
    EXPECT_EQ(file_name_of(url), name);
  }
}

TEST(Urls, HiddenTokensStillTellFilesApart) {
  const std::string shown = public_url("https://host/get?token=first");
  EXPECT_THAT(shown, Not(HasSubstr("first")));
  EXPECT_NE(shown, public_url("https://host/get?token=second"));
  EXPECT_EQ(public_url(shown), shown);
}

TEST(Urls, MirrorsServeGitToo) {
  const std::vector<Mirror> mirrors{{"https://host/", {"/srv/my git/"}}};
  for (const char* url : {"git+https://host/r?obj=a/b", "git://host/r?obj=a/b"}) {
    EXPECT_EQ(places_for(mirrors, url, ""), (Strings{"git+file:///srv/my%20git/r?obj=a/b", url}));
  }
}

TEST(Urls, RandomTextBreaksNoParser) {
  const Strings pieces = split("://,:,/,?,&,=,@,%,%2f,%00,..,#,[,], ,\n,deb ,output=,git+,a,1,\xff", ',');
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    for (auto count = random() % 14; count > 0; --count) text += pieces[random() % pieces.size()];
    const std::string name = file_name_of(text);
    ASSERT_TRUE(!name.empty() && name[0] != '.' && !has_text(name, "/")) << text;
    ASSERT_EQ(percent_decode(percent_encode(text)), text);
    ASSERT_FALSE(has_text(without_credentials("see https://me:hush@host/" + text), "hush")) << text;
    for (const auto& entries : {parse_source_lines(text), parse_stanzas(text)}) {
      for (const auto& repository : source_repositories(entries, "a"))
        ASSERT_THAT(repository.sources, HasSubstr("deb-src"));
    }
  }
}

}  // namespace
}  // namespace bld::fetch
