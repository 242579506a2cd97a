#include "fetch/fixture.hpp"
#include "fetch/guard.hpp"

namespace bld::fetch {
namespace {

class Pip : public FetchTest {
 protected:
  void offer(const std::string& file, const std::string& digest) const {
    os::append_file(dir / "www/simple/my-pkg/index.html",
                    "<a href=\"../../" + file + "#sha256=" + digest + "\">" + file + "</a>\n");
  }
  void offer_wheel(const std::string& version, const std::string& tag) const {
    const std::string stem = "my_pkg-" + version;
    sh("mkdir -p " + stem + ".dist-info; cd $_; printf 'Metadata-Version: 2.1\nName: my-pkg\nVersion: " + version +
       "\n' > METADATA; echo 'Wheel-Version: 1.0' > WHEEL");
    pack(dir / (stem + ".dist-info"), stem + ".dist-info", dir / "w.zip");
    const std::string name = stem + "-" + tag + ".whl";
    fs::rename(dir / "w.zip", dir / "www" / name);
    offer(name, os::sha256_file(dir / "www" / name));
  }

 private:
  ScopedEnv index_{"PIP_INDEX_URL", replace_all(http("private/simple"), "//", "//me:hush@")};
  ScopedEnv no_config_{"PIP_CONFIG_FILE", "/dev/null"};
  ScopedEnv no_links_{"PIP_FIND_LINKS", ""};
  ScopedEnv no_other_index_{"PIP_EXTRA_INDEX_URL", ""};
};

TEST_F(Pip, WrapsTheSourceArchiveOrElseAWheel) {
  offer_wheel("1.0", "py3-none-any");
  offer("my_pkg-1.0.1.tar.gz", publish("my_pkg-1.0.1.tar.gz"));
  offer("My.Pkg-1.0.tar.gz", publish("My.Pkg-1.0.tar.gz"));
  offer_wheel("2.0", "py3-none-any");
  const Fetched fetched =
      get("pip://my_pkg/1.0.0?pip_options=--no-deps%20--no-binary%3D:all:&pip=pip3&package_dependency=py3-pip&output=/"
          "source.tar.gz");
  EXPECT_EQ(members(fetched), "My.Pkg-1.0.tar.gz files.list");
  EXPECT_EQ(sh("tar -xzOf " + fetched.file.string() + " files.list"), "My.Pkg-1.0.tar.gz");
  EXPECT_EQ(members(get("pip://my-pkg/1.0?pip_options=--only-binary+:all:")), "files.list my_pkg-1.0-py3-none-any.whl");
  EXPECT_EQ(members(get("pip://my-pkg/2.0")), "files.list my_pkg-2.0-py3-none-any.whl");
}

TEST_F(Pip, LetsPipChooseAmongWheels) {
  BLD_NEEDS(os::run({{"python3", "-c", "import pip"}}).ok(), "needs pip");
  offer_wheel("3.0", "cp39-cp39-manylinux2014_x86_64");
  offer_wheel("3.0", "cp312-cp312-manylinux2014_x86_64");
  EXPECT_EQ(members(get("pip://my-pkg/3.0?pip_options=--python-version%3D3.9+--platform+manylinux2014_x86_64")),
            "files.list my_pkg-3.0-cp39-cp39-manylinux2014_x86_64.whl");
}

TEST_F(Pip, GoesThroughTheGuard) {
  BLD_NEEDS(os::run({{"python3", "-c", "import pip"}}).ok(), "needs pip");
  offer_wheel("3.0", "cp39-cp39-manylinux2014_x86_64");
  const std::string url = "pip://my-pkg/3.0?pip_options=--python-version%3D3.9+--platform+manylinux2014_x86_64";
  const Guard closed(Strings{});
  settings.guard = closed.url();
  EXPECT_THAT(refusal(url), HasSubstr("only from public addresses"));
  EXPECT_TRUE(requests().empty());
  const Guard open(Strings{http("")});
  settings.guard = open.url();
  EXPECT_EQ(members(get(url)), "files.list my_pkg-3.0-cp39-cp39-manylinux2014_x86_64.whl");
}

TEST_F(Pip, RefusesBadInput) {
  publish("my-pkg-1.tar.gz");
  offer("my-pkg-1.tar.gz", std::string(64, '0'));
  os::append_file(dir / "www/simple/my-pkg/index.html",
                  "<A HREF='file://" + (dir / "my-pkg-2.tar.gz").string() + "'><a href=");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"pip://my-pkg/1", "another SHA-256"},
      {"pip://my-pkg/2", "bad link"},
      {"pip://other/1", "HTTP 404"},
      {"pip://-r/1", "pip://NAME/VERSION"},
      {"pip://my-pkg/1?pip_options=--log=x", "may not hold '--log'"},
  };
  for (const auto& [url, message] : cases) {
    EXPECT_THAT(refusal(url), testing::AllOf(HasSubstr(message), Not(HasSubstr("hush"))));
  }
  EXPECT_EQ(kept_files(), "");
}

}  // namespace
}  // namespace bld::fetch
