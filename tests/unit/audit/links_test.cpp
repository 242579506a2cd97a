#include "audit/links.hpp"

#include "audit/fresh_tree.hpp"
#include "audit/paths.hpp"

namespace bld::audit {
namespace {

using Links = FreshTree;

TEST_F(Links, ResolveAsTheLoaderWillAfterInstall) {
  sh(R"sh(lib root/dep/lib/libdep.so ''; lib root/other/lib/libother.so ''; lib kit/lib64/libkit.so ''
    lib host/libhost.so.1 ''; lib build/libgone.so ''; lib build/libcuda.so.1 ''
    lib tree/lib/libown.so.1 '' -lm -lstdc++ build/libcuda.so.1; mv tree/lib/libown.so.1{,.0}; ln -s libown.so.1.0 tree/lib/libown.so.1
    use() { prog tree/bin/$1 'int main() {}' $2 ${3:+-Wl,-rpath,$3} -Wl,-rpath-link,build; }
    use own tree/lib/libown.so.1 '$ORIGIN/../lib'
    use dep root/dep/lib/libdep.so '${ORIGIN}/../../../../dep/lib'
    use kit kit/lib64/libkit.so $PWD/kit/lib64
    use x1-undeclared root/other/lib/libother.so '$ORIGIN/../../../../other/lib'
    use x2-host host/libhost.so.1 $PWD/host
    use x3-gone build/libgone.so
    use x4-staging root/dep/lib/libdep.so '$ORIGIN/../../root/dep/lib'
    use x5-relative -lm lib)sh");
  input.dependencies = {{"dep", input.root / "dep", input.root / "dep", {"lib"}},
                        {"kit", dir / "kit", dir / "kit", {}, true},
                        {"tool", "/usr", "/usr", {}, true}};
  Strings expected{"error bin/x1-undeclared: add its package to Requires", "error bin/x2-host: host_libraries",
                   "error bin/x3-gone: libgone.so, which the loader will not find",
                   "error bin/x4-staging: dep has it, but the RUNPATH does not lead there",
                   "error bin/x5-relative: depends on the current folder"};
  expect_findings(audit_links(input), expected);

  input.host_libraries = {"libhost.so.*"};
  expected.erase(expected.begin() + 1);
  expect_findings(audit_links(input), expected);
}

TEST_F(Links, AHostLibraryNeedsMoreThanASystemPackageInUsr) {
  sh("prog tree/bin/p 'int main() {}' -lelf");
  input.dependencies = {{"tool", "/usr", "/usr", {}, true}};
  expect_findings(audit_links(input), {"error bin/p: needs libelf.so.1, which resolves to the host's /"});
}

TEST_F(Links, SeeAHwcapsCopyThatShadowsTheDeclaredOne) {
  sh(R"sh(lib root/dep/lib/libdep.so ''; lib root/old/libdep.so ''
    mkdir root/dep/lib/glibc-hwcaps; ln -s ../../../old root/dep/lib/glibc-hwcaps/x86-64-v3
    prog tree/bin/p 'int main() {}' root/dep/lib/libdep.so -Wl,-rpath,$PWD/root/dep/lib)sh");
  input.dependencies = {{"dep", input.root / "dep", input.root / "dep", {"lib"}}};
  expect_findings(audit_links(input), {"error bin/p: old/libdep.so"});
  input.level = "x86-64-v2";
  expect_findings(audit_links(input), {});
}

TEST_F(Links, ExpectNeedsARealFile) {
  sh("mkdir tree/lib/mod; touch tree/lib/mod/a.so.1; ln -s none tree/lib/mod/b.so");
  input.expect = {"lib/mod/a.so*", "lib/mod/b.so", "lib/mod/c*"};
  expect_findings(audit_links(input), {"error lib/mod/b.so: ## EXPECT", "error lib/mod/c*: ## EXPECT"});
}

TEST_F(Links, BuildPathsFailOnlyWhereTheyWouldBeFollowed) {
  sh(R"sh(lib tree/lib/runpath.so '' -Wl,-rpath,/build/x/.libs
    prog build/bare.so '' -shared; lib tree/lib/needed.so '' $PWD/build/bare.so
    lib tree/lib/string.so 'char* file = "/build/x/a.c";'
    ln -s /build/x/data tree/lib/link
    printf '#!/bin/sh\nexec /build/x/tool\n' > tree/bin/script
    printf '#!/bin/sh\n# from /build/x\necho -ffile-prefix-map=/build=.\n' > tree/bin/harmless
    printf '#!/bin/sh\nls src/build /usr/build/x ${top}/build /builder /build-aux\n' > tree/bin/unrelated
    echo 'Cflags: -I/build/x' > tree/lib/x.pc)sh");
  expect_findings(
      audit_build_paths(input),
      {"error bin/script: line 2", "error lib/link: its target", "error lib/needed.so: a needed library",
       "error lib/runpath.so: its RUNPATH", "error lib/x.pc: -I/build/x", "warning : in bin/harmless, lib/string.so"});
}

TEST_F(Links, NameBinariesThatCannotMove) {
  sh("alias=" + (input.root / input.padding).string() + R"sh(/pkg
    lib tree/lib/whole.so "char* p = \"$alias\"; char* other = \"$PWD/root2\";" -O2
    lib tree/lib/pieces.so "void f(char* to) { __builtin_strcpy(to, \"$alias\"); }" -O2
    lib tree/lib/plain.so "char* p = \"$PWD/root/pkg/share\";"
    lib tree/lib/debug.so 'int x;' -g -fdebug-prefix-map=$PWD=$PWD/root/dep
    echo $PWD/root/pkg > tree/lib/text; printf '\0%s' $PWD/root/pkg > tree/lib/data)sh");
  expect_findings(audit_relocation(input),
                  {"warning lib/data: without the padding", "warning lib/pieces.so: into pieces",
                   "warning lib/plain.so: root/pkg/share without"});
}

}  // namespace
}  // namespace bld::audit
