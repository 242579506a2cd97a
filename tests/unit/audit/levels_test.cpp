#include "audit/levels.hpp"

#include "audit/fresh_tree.hpp"
#include "elf/sections.hpp"
#include "finish/finish.hpp"

namespace bld::audit {
namespace {

using Levels = FreshTree;

TEST_F(Levels, MayDifferInCodeOwnPathAndDebugFiles) {
  sh(R"sh(make() {
      lib $1/lib/liba.so.1 "int f(int x) { return x * 9; } __attribute__((weak)) int inline_$1;" -g $2
      ln -s liba.so.1 $1/lib/liba.so; prog $1/bin/p 'int main() {}' $2
      mkdir $1/include; echo "#define PREFIX \"$3\"" > $1/include/a.h; echo "$2" > $1/lib/a.pc
    }
    make base -O0 /root/pkg; make tree -O2 /root/pkg/variants/x86-64-v3)sh");
  for (const char* tree : {"base", "tree"}) finish::apply_debug_policy(dir / tree, DebugInfo::kSplit);
  expect_findings(compare_with_baseline(dir / "base", input.tree, input.level), {});
}

TEST_F(Levels, MustBeInterchangeable) {
  sh(R"sh(lib base/lib/libplugin.so ''; touch tree/lib/extra
    lib base/lib/libname.so ''; lib build/libname.so.2 ''; mv build/libname.so.2 tree/lib/libname.so
    echo 'V1 { *; };' > v1; echo 'V2 { *; };' > v2
    lib base/lib/libsym.so 'int f;' -Wl,--version-script=v1; lib tree/lib/libsym.so 'int f;' -Wl,--version-script=v2
    lib base/lib/m.cpython-311.so 'int x = 1;'; lib tree/lib/m.cpython-311.so 'int x = 2;'
    ln -s libsym.so base/lib/link; ln -s none tree/lib/link)sh");
  expect_findings(compare_with_baseline(dir / "base", input.tree, input.level),
                  {"error lib/libplugin.so: x86-64-v3 does not", "warning lib/extra: the baseline does not",
                   "error lib/libname.so: 'libname.so.2'", "warning lib/libsym.so: f@V1", "warning lib/libsym.so: f@V2",
                   "error lib/link: leads nowhere"});
}

class DebugPolicy : public FreshTree {
 protected:
  DebugPolicy() {
    sh(R"sh(lib tree/lib/liba.so 'int f(int in_baseline) { return 0; }' -g
      prog tree/bin/p 'int f(int); int main(int in_program) { return f(1); }' -g tree/lib/liba.so -Wl,-rpath,'$ORIGIN/../lib',--build-id=none
      prog build/a.o 'int g(void) { return 0; }' -g -c; prog build/b.o 'int h(void) { return 0; }' -g -c -flto -ffat-lto-objects
      ar rcs tree/lib/libs.a build/a.o build/b.o; echo text > tree/lib/text
      ln tree/bin/p tree/bin/same; ln tree/bin/p build/outside; chmod 555 tree/bin/p; chmod 444 tree/lib/libs.a)sh");
  }

  bool has_debug(const std::string& name) const {
    bool found = false;
    elf::visit_parts(dir / name, [&](const elf::Part& part) {
      for (const auto& section : part.sections) found |= section.is_debug();
    });
    return found;
  }
};

TEST_F(DebugPolicy, KeepChangesNothing) {
  const std::string before = os::sha256_tree(input.tree);
  const DebugSizes sizes = finish::apply_debug_policy(input.tree, DebugInfo::kKeep);
  EXPECT_EQ(os::sha256_tree(input.tree), before);
  EXPECT_EQ(std::to_string(sizes.after), sh("cat tree/bin/p tree/lib/lib* | wc -c"));
  EXPECT_TRUE(sizes.debug > 0 && sizes.before == sizes.after);
}

TEST_F(DebugPolicy, StripKeepsLinksModesAndUsableArchives) {
  const DebugSizes sizes = finish::apply_debug_policy(input.tree, DebugInfo::kStrip);
  for (const char* name : {"tree/bin/same", "tree/lib/liba.so", "tree/lib/libs.a"})
    EXPECT_FALSE(has_debug(name)) << name;
  EXPECT_TRUE(has_debug("build/outside"));
  EXPECT_LE(sizes.after, sizes.before - sizes.debug);
  EXPECT_EQ(sh("stat -c '%a %h' tree/bin/p tree/lib/libs.a; ls -A tree/bin"), "555 2\n444 1\np\nsame");
  sh("tree/bin/p; prog build/user 'int main() { return g() + h(); }' -g -flto tree/lib/libs.a; build/user");
}

TEST_F(DebugPolicy, SplitIsFoundByGdbAlsoThroughHwcaps) {
  BLD_NEEDS(os::find_program("gdb"), "needs gdb");
  sh("lib v2/lib/liba.so 'int f(int in_variant) { return 0; }' -g");
  EXPECT_GT(finish::apply_debug_policy(input.tree, DebugInfo::kSplit).split, 0U);
  finish::apply_debug_policy(dir / "v2", DebugInfo::kSplit);
  EXPECT_FALSE(has_debug("tree/bin/p") || has_debug("tree/lib/liba.so") || has_debug("v2/lib/liba.so"));
  EXPECT_TRUE(has_debug("tree/lib/libs.a"));
  sh("id=$(readelf -n v2/lib/liba.so | sed -n 's/.*Build ID: //p'); test -f "
     "v2/lib/debug/.build-id/${id::2}/${id:2}.debug");

  const std::string gdb =
      "gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'set breakpoint pending on' -ex 'b f' -ex run -ex bt ";
  sh("chmod -R u+w tree; mv tree moved");
  EXPECT_THAT(sh(gdb + "moved/bin/same"),
              testing::AllOf(testing::HasSubstr("in_baseline=1"), testing::HasSubstr("in_program=1")));
  sh("mkdir moved/variants moved/lib/glibc-hwcaps; mv v2 moved/variants; ln -s ../../variants/v2/lib "
     "moved/lib/glibc-hwcaps/x86-64-v2");
  EXPECT_THAT(sh(gdb + "moved/bin/p"), testing::HasSubstr("in_variant=1"));
}

}  // namespace
}  // namespace bld::audit
