#include "store/lease.hpp"

#include "support/testing.hpp"

namespace bld::store {
namespace {

TEST(Install, APrefixThatWasMovedAsideComesBack) {
  const os::TempDir root;
  os::write_file(root / "a/g/z/.1.0.old/file", "kept");
  recover(Store(root.path()), "a/g/z/1.0");
  EXPECT_EQ(os::list_tree(root / "a/g/z"), (Strings{"1.0", "1.0/file"}));
}

}  // namespace
}  // namespace bld::store
