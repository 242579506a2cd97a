#include "store/entry.hpp"

#include "os/process.hpp"
#include "store/artifact.hpp"
#include "support/testing.hpp"

namespace bld::store {
namespace {

TEST(ArtifactArchive, AHardLinkLeadsOnlyToAnEarlierFileWithItsDigest) {
  BLD_NEEDS(os::find_program("zstd"), "needs zstd");
  const os::TempDir dir;
  os::run_checked({.argv = {"sh", "-ec",
                            "mkdir tree; echo same > outside; cp outside tree/a; echo other > tree/b; ln tree/a tree/c;"
                            "tar --zstd -cf archive tree/a tree/b tree/c"},
                   .cwd = dir.path()});
  Entry entry{{.root = "/r", .variants = {{.files = scan_tree(dir / "tree", "/r", kX86)}}},
              os::sha256_file(dir / "archive"),
              fs::file_size(dir / "archive")};
  const StagedArtifact staged = unpack_artifact(entry, dir / "archive", dir / "good", "/r");
  EXPECT_TRUE(fs::equivalent(staged.tree() / "a", staged.tree() / "c"));
  for (const char* other : {"b", "c", "../../outside"}) {
    entry.manifest.variants[0].files[2].same_as = other;
    os::remove_tree(dir / "bad");
    EXPECT_THROW(unpack_artifact(entry, dir / "archive", dir / "bad", "/r"), Error) << other;
  }
}

}  // namespace
}  // namespace bld::store
