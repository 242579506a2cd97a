#include "relocate/relocate.hpp"

#include <set>

#include "support/testing.hpp"

namespace bld::relocate {
namespace {

TEST(Padding, FillsTheAliasDoesNotRepeatAndLeadsToTheRoot) {
  for (const int length : {128, 302, 700}) {
    const os::TempDir root;
    const std::string padding = make_padding(root.path(), length);
    EXPECT_EQ(std::ssize((root / padding).string()), length);
    std::set<std::string> pieces;
    for (size_t at = 0; at + 8 <= padding.size(); ++at) pieces.insert(padding.substr(at, 8));
    EXPECT_EQ(pieces.size(), padding.size() - 7);
    link_padding(root.path(), padding);
    EXPECT_TRUE(fs::equivalent(root / padding, root.path()));
  }
}

}  // namespace
}  // namespace bld::relocate
