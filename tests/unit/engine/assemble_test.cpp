#include "engine/assemble.hpp"
#include "support/stack.hpp"

namespace bld::engine {
namespace {

using Assemble = Stack;
using testing::HasSubstr;

TEST_F(Assemble, ALevelJoinsTheInstalledBaseline) {
  const Package package = add("pkg", {kV2, kV3});
  ASSERT_TRUE(assemble(package, {built(package, kV2)}));
  ASSERT_TRUE(assemble(package, {built(package, kV3)}));
  const fs::path prefix = store.root() / plan.directory(package);
  EXPECT_EQ(os::read_file(prefix / "lib/file"), kV2);
  EXPECT_EQ(os::read_file(variant_tree(prefix, kV3) / "lib/file"), kV3);
  EXPECT_FALSE(fs::exists(store.work_folder("pkg")));
}

TEST_F(Assemble, LevelsThatDisagreeAreNeitherTakenNorInstalled) {
  const Package package = add("pkg", {kV2, kV3});
  const std::vector arrivals{built(package, kV2), built(package, kV3, "lib/other")};
  EXPECT_FALSE(assemble(package, arrivals));
  EXPECT_THAT(failures(), HasSubstr("compare: "));
  EXPECT_FALSE(installed(package));
  EXPECT_TRUE(fs::exists(arrivals[0].tree / "lib/file"));
}

TEST_F(Assemble, LevelsOfDifferentArchivesNeverShareAPrefix) {
  Package package = add("pkg", {kV2, kV3});
  Arrival other = built(package, kV2);
  other.artifact.sources = {{"url", "url", "digest"}};
  EXPECT_FALSE(assemble(package, {other, built(package, kV3)}));
  EXPECT_THAT(failures(), HasSubstr("different archives"));

  ASSERT_TRUE(assemble(package, {built(package, kV2), built(package, kV3)}));
  EXPECT_FALSE(assemble(package, {other}));
  package.variants.pop_back();
  EXPECT_EQ(assemble(package, {other}).value().variants.size(), 1U);
}

TEST_F(Assemble, ALevelThatIsNotAskedForStaysOnlyWhileThePackageHasLevels) {
  Package package = add("pkg", {kV2, kV3});
  ASSERT_TRUE(assemble(package, {built(package, kV2), built(package, kV3)}));
  package.variants.pop_back();
  EXPECT_EQ(assemble(package, {}).value().variants.size(), 2U);
  package.vectorized = false;
  EXPECT_EQ(assemble(package, {}).value().variants.size(), 1U);
}

TEST_F(Assemble, ALevelWithoutItsBaselineFails) {
  const Package package = add("pkg", {kV2, kV3});
  EXPECT_FALSE(assemble(package, {built(package, kV3)}));
  EXPECT_THAT(failures(), HasSubstr("was removed"));
}

}  // namespace
}  // namespace bld::engine
