#include "trace/shell.hpp"

#include "support/testing.hpp"

namespace bld::trace {
namespace {

TEST(Shell, CommandsDoNotAffectEachOther) {
  BLD_NEEDS(error_of(sandbox::require_available) == "(no error)", "no sandbox can be made here");
  Shell shell({});
  const os::Result first = shell.run("x=1; cd /usr; printf out; echo err >&2; cat; exit 3");
  EXPECT_EQ(std::tuple(first.status, first.out, first.err), std::tuple(3, "out", "err\n"));
  EXPECT_NE(shell.run("if then '").status, 0);
  EXPECT_TRUE(shell.run("sleep 1000", 0.05).timed_out);
  EXPECT_EQ(shell.run("echo $x$PWD " + std::string(100000, ' ')).out, "/\n");
}

}  // namespace
}  // namespace bld::trace
