#include "store/padding.hpp"

#include <set>

#include "store/install.hpp"
#include "support/testing.hpp"

namespace bld::store {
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

TEST(Install, APrefixThatWasMovedAsideComesBack) {
  const os::TempDir root;
  os::write_file(root / "a/g/z/.1.0.old/file", "kept");
  recover(Store(root.path()), "a/g/z/1.0");
  EXPECT_EQ(os::list_tree(root / "a/g/z"), (Strings{"1.0", "1.0/file"}));
}

}  // namespace
}  // namespace bld::store
