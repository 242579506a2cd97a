#include <random>

#include "base/hash.hpp"
#include "os/process.hpp"
#include "support/testing.hpp"

namespace bld {
namespace {

using testing::HasSubstr;

TEST(Error, ShowsPlaceCaretAndHint) {
  const Error error = Error::usage("unknown macro").at({"z.spec", 14, 3}, "\tx%y").note("in 'm'").hint("try z");
  EXPECT_EQ(error.render(),
            "z.spec:14:3: error: unknown macro\n   14 | \tx%y\n      | \t ^\nnote: in 'm'\nhint: try z\n");
  EXPECT_THAT(Error::usage("").at({"z.spec", 1, 3}, "é%").render(), HasSubstr("| é%\n      |  ^\n"));
}

TEST(Hash, FieldsCannotRunTogether) {
  EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_NE(hash_inputs({{"ab", "c"}}), hash_inputs({{"a", "bc"}}));
  // Installed packages are found by this value, so it must never change. It is the SHA-256 of "1:a2:bc".
  EXPECT_EQ(hash_inputs({{"a", "bc"}}), sha256("1:a2:bc").substr(0, 32));
}

TEST(Text, QuotedWordsReachTheShellUnchanged) {
  std::mt19937 random(1);
  Strings given(200);
  for (auto& word : given) {
    for (auto length = random() % 8; length > 0; --length) word += "a '\"$`\\\n*~;#!=\xe9"[random() % 15];
  }
  const std::string out = os::run_checked({{"/bin/sh", "-c", "printf '%s|' " + shell_join(given)}});
  EXPECT_EQ(out, join(given, "|") + "|");
}

}  // namespace
}  // namespace bld
