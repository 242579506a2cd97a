#include <random>

#include "fetch/fixture.hpp"

namespace bld::fetch {
namespace {

class Archive : public FetchTest {
 protected:
  void make_tree() const {
    sh(R"sh(umask 022; long=$(printf 'n%.0s' {1..150}); mkdir -p t/$long/$long t/empty; cd t
      echo a > $long/$long/$long; echo b > run; chmod 755 run; echo c > fixed; chmod 444 fixed; : > nothing
      echo d > $'caf\xc3\xa9'; echo e > $'cafe\xcc\x81'; echo f > 'a b"$c'; echo g > ./-x
      ln -s run link; ln -s /nowhere absolute; ln -s $long/$long/$long far
      find . -exec touch -h -d '2020-02-02 02:02:02' {} +; touch -d '2011-01-01 00:00:04' run)sh");
  }
  std::string listing(const std::string& folder, const std::string& format = "%p %y %m %n %T@ %l") const {
    return sh("cd " + folder + "; find . -mindepth 1 -printf '" + format +
              "\\n' | sort; find . -type f -exec md5sum {} + | sort");
  }
  // `members` is a Python list of (name, type, link target).
  std::string unpack_members(const std::string& members) const {
    os::remove_tree(dir / "in");
    os::run_checked({.argv = {"/usr/bin/python3", "-c",
                              "import tarfile as t\nwith t.open('x.tar', 'w') as a:\n for n, k, l in " + members +
                                  ":\n  i = t.TarInfo(n); i.type = k; i.linkname = l; a.addfile(i)"},
                     .cwd = dir.path()});
    return error_of([&] { unpack(dir / "x.tar", dir / "in"); });
  }
};

TEST_F(Archive, UnpacksAsGnuTarDoes) {
  make_tree();
  sh(R"sh(cd t; ln run hard; echo h > $'latin\xe9'; truncate -s 1M holes; echo i >> holes; truncate -s 2M holes; mkfifo pipe)sh");
  for (const char* options :
       {"-z --format=gnu -S", "-J --format=pax -S", "-j --format=oldgnu", "--owner=4321 --group=4321"}) {
    sh(std::string("rm -rf ours theirs; mkdir theirs; umask 022; LC_ALL=C.UTF-8 tar -cf a ") + options +
       " t; LC_ALL=C.UTF-8 tar -xf a --no-same-owner -C theirs");
    unpack(dir / "a", dir / "ours");
    EXPECT_EQ(listing("ours"), listing("theirs")) << options;
    EXPECT_EQ(sh("find ours ! -uid $(id -u)"), "");
  }
}

TEST_F(Archive, UnpacksZip) {
  BLD_NEEDS(os::find_program("zip"), "needs zip");
  make_tree();
  sh("cd t; rm $'cafe\\xcc\\x81'; touch -r run .; LC_ALL=C.UTF-8 zip -qry ../a.zip .");
  unpack(dir / "a.zip", dir / "ours");
  EXPECT_EQ(listing("ours"), listing("t"));
}

TEST_F(Archive, WritesNothingOutsideItsFolder) {
  os::write_file(dir / "outside/file", "mine");
  const std::string outside = "'" + (dir / "outside").string() + "'";
  const std::string before = listing("outside");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[('../outside/new', t.REGTYPE, '')]", "leads outside"},
      {"[('l', t.SYMTYPE, " + outside + "), ('l/new', t.REGTYPE, '')]", "leads outside"},
      {"[('a/l', t.SYMTYPE, '..'), ('m', t.SYMTYPE, 'a/l/..'), ('m/outside/new', t.REGTYPE, '')]", "leads outside"},
      {"[('h', t.LNKTYPE, '../outside/file')]", "leads outside"},
      {"[('l', t.SYMTYPE, '../outside'), ('h', t.LNKTYPE, 'l/file')]", "leads outside"},
      {"[('l', t.SYMTYPE, 'd'), ('l/a', t.REGTYPE, ''), ('l', t.SYMTYPE, '../outside'), ('l/b', t.REGTYPE, '')]",
       "leads outside"},
      {"[('l', t.SYMTYPE, 'l'), ('l/new', t.REGTYPE, '')]", "loop"},
      {"[('null', t.CHRTYPE, '')]", "device"},
      {"[('l', t.SYMTYPE, '../outside/file'), ('l', t.REGTYPE, '')]", "no error"},
      {"[('d', t.DIRTYPE, ''), ('d', t.SYMTYPE, '../outside/file')]", "no error"},
      {"[('l', t.SYMTYPE, '../outside'), ('l', t.DIRTYPE, '')]", "no error"},
      {"[(" + outside + " + '/new', t.REGTYPE, '')]", "no error"},
  };
  for (const auto& [members, message] : cases) {
    EXPECT_THAT(unpack_members(members), HasSubstr(message)) << members;
    EXPECT_EQ(listing("outside"), before) << members;
  }
  unpack_members("[('d', t.DIRTYPE, ''), ('l', t.SYMTYPE, 'd'), ('l/new', t.REGTYPE, '')]");
  EXPECT_TRUE(fs::exists(dir / "in/d/new"));
}

TEST_F(Archive, HasLimitsAndReportsDamage) {
  publish("a.tar.gz");
  const fs::path archive = dir / "www/a.tar.gz";
  EXPECT_THAT(error_of([&] { unpack(archive, dir / "o", {.bytes = 50000}); }), HasSubstr("more than the limit"));
  EXPECT_THAT(error_of([&] { unpack(archive, dir / "o", {.entries = 1}); }), HasSubstr("limit of 1 entries"));
  const std::string bytes = os::read_file(archive);
  std::mt19937 random(1);
  for (int round = 0; round < 30; ++round) {
    os::write_file(dir / "cut", bytes.substr(0, 1 + random() % (bytes.size() - 500)));
    EXPECT_THAT(error_of([&] { unpack(dir / "cut", dir / "o"); }), HasSubstr("cut short"));
  }
}

TEST_F(Archive, PacksReproducibly) {
  make_tree();
  sh("cp -r t u; chmod g+w u/run; mkdir u/.git; echo x > u/.git/HEAD; echo x | tee $'t/latin\\xe9' > $'u/latin\\xe9'");
  for (const auto& [name, option] :
       std::map<std::string, std::string>{{"a.tar", ""}, {"a.tgz", "-z"}, {"a.tar.bz2", "-j"}, {"a.tar.xz", "-J"}}) {
    pack(dir / "t", "top", dir / "one" / name);
    pack(dir / "u", "top", dir / "two" / name);
    EXPECT_EQ(os::sha256_file(dir / "one" / name), os::sha256_file(dir / "two" / name));
    sh("rm -rf top; tar -xf one/" + name + " " + option);
    EXPECT_EQ(os::sha256_tree(dir / "top"), os::sha256_tree(dir / "t"));
  }
}

// A change here would break every pin of a git or pip source.
TEST_F(Archive, PacksTheBytesThatGnuTarWould) {
  sh("umask 022; mkdir -p top/d; echo x > top/d/f; ln -s d top/l;"
     "tar -cf theirs.tar -b1 --format=gnu --sort=name --numeric-owner --owner=0 --group=0 --mtime=@946684800 top");
  pack(dir / "top", "top", dir / "ours.tar");
  EXPECT_EQ(os::sha256_file(dir / "ours.tar"), os::sha256_file(dir / "theirs.tar"));
}

}  // namespace
}  // namespace bld::fetch
