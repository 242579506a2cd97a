#include "engine/shared_prep.hpp"

#include "support/testing.hpp"

namespace bld::engine {
namespace {

TEST(SharedPrep, OnlyPlainCommandsCount) {
  for (const char* prep : {"cd /b\nbld_unpack 0\nbld_sed 'a:1' '*.m4' 's/$x`;make/(/'\n", "# it's $5\nautoreconf -fi",
                           "if [ -d a ]; then mv a b; fi", "rm -f a \\\n make", "echo \"; make\" > x"}) {
    EXPECT_TRUE(is_independent_of_level(prep)) << prep;
  }
  for (const char* prep :
       {"./autogen.sh", "cd a && make", "echo $CFLAGS", "echo \"'$CFLAGS'\"", "echo `make`", "X=1 mv a b",
        "if ./configure; then :; fi", "cat a | sh", "cat <(make)", "echo a#b;make", "\"make\""}) {
    EXPECT_FALSE(is_independent_of_level(prep)) << prep;
  }
}

}  // namespace
}  // namespace bld::engine
