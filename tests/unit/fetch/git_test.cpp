#include "fetch/fixture.hpp"

namespace bld::fetch {
namespace {

class Git : public FetchTest {
 protected:
  Git() {
    os::write_file(dir / "gitconfig", "[user]\nname=t\nemail=t@t.invalid\n[core]\nautocrlf=true\n");
    sh(R"sh(git init -q -b main sub; cd sub; echo s > s; git add .; git commit -qm s; cd ..
      git init -q -b cms/v1 repo.git; cd repo.git
      echo 1 > one; echo x > .gitignore; git add .; git commit -qm 1; git tag -am v1 v1
      mkdir d; echo 2 > d/two; git add .; git commit -qm 2
      git -c protocol.file.allow=always submodule -q add ../sub sub; git commit -qm 3)sh");
  }
  std::string url(const std::string& options) const {
    return "git+file://" + (dir / "repo.git").string() + "?" + options;
  }

 private:
  ScopedEnv config_{"GIT_CONFIG_GLOBAL", dir / "gitconfig"};
};

TEST_F(Git, ExportsWhatTheOptionsName) {
  const std::string second = sh("git -C repo.git rev-parse HEAD~");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"obj=cms/v1/v1", "repov1/ repov1/one"},
      {"obj=v1&export=p", "p/ p/one"},
      {"obj=cms/v1/" + second + "&export=p", "p/ p/d/ p/d/two p/one"},
      {"obj=cms/v1/" + second.substr(0, 8) + "&export=p", "p/ p/d/ p/d/two p/one"},
      {"export=p", "p/ p/.gitmodules p/d/ p/d/two p/one p/sub/"},
      {"obj=cms/v1/HEAD&export=p&submodules=1", "p/ p/.gitmodules p/d/ p/d/two p/one p/sub/ p/sub/s"},
      {"obj=cms/v1/HEAD&export=p&filter=./d/*&output=/p.tar.xz", "p/ p/d/ p/d/two"},
  };
  for (const auto& [options, names] : cases) EXPECT_EQ(members(get(url(options))), names) << options;
}

TEST_F(Git, GivesOneDigestWhateverTheMachine) {
  const Fetched first = get(url("obj=cms/v1/v1&export=p&output=/p.tgz"));
  EXPECT_EQ(sh("tar -xzOf " + first.file.string() + " p/one | wc -c"), "2");
  os::remove_tree(settings.cache_dir);
  // A plain web server cannot send a shallow history.
  sh("git clone -q --bare repo.git www/r.git; git -C www/r.git update-server-info");
  const ScopedEnv as_in_a_hook("GIT_DIR", dir / "sub/.git");
  const Fetched second = get("git+" + http("ok/r.git?obj=cms/v1/v1&export=p&output=/p.tar.bz2"), first.used.sha256);
  EXPECT_EQ(second.file.filename(), "p.tar.bz2");
}

TEST_F(Git, RefusesBadUrlsAndRunsNothingFromThem) {
  const std::string touch = "touch${IFS}" + (dir / "ran").string();
  const std::vector<std::pair<std::string, std::string>> cases{
      {url("obj=cms/v1/v9"), "no tag 'v9'"},
      {url("obj=other"), "no branch or tag 'other'"},
      {url("obj=--upload-pack=" + touch + "/HEAD"), "is not BRANCH/TAG"},
      {url("obj=$(" + touch + ")/HEAD"), "no branch or tag"},
      {url("export=../x"), "leads outside"},
      {url("filter=;" + touch), "matches no file"},
      {"git+ssh://-oProxyCommand=" + touch, "names no repository"},
      {"git+ext://" + touch, "git sources start with"},
      {"git+file://" + (dir / "none").string(), "does not appear to be a git repository"},
  };
  for (const auto& [bad, message] : cases) EXPECT_THAT(refusal(bad), HasSubstr(message));
  EXPECT_FALSE(fs::exists(dir / "ran"));
  EXPECT_EQ(kept_files(), "");
}

TEST_F(Git, ReachesARepositoryThroughSsh) {
  // Stands in for ssh: runs the remote command here.
  os::write_file(dir / "ssh", "#!/bin/bash\nexec bash -c \"${@: -1}\"\n", 0755);
  const ScopedEnv ssh("GIT_SSH_COMMAND", dir / "ssh");
  EXPECT_EQ(members(get("git+ssh://me@127.0.0.1" + (dir / "repo.git?obj=v1&export=p").string())), "p/ p/one");
}

}  // namespace
}  // namespace bld::fetch
