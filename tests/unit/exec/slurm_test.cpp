#include "exec/slurm_node.hpp"
#include "exec/slurm_watch.hpp"
#include "support/stack.hpp"

namespace bld::exec::slurm {
namespace {

using testing::HasSubstr;

class Protocol : public Stack {
 protected:
  Protocol() { plan.host = platform.host(); }

  bool node(const Order& order, const std::string& level) {
    EventStream own;
    own.listen([this](const Event& event) { seen.push_back(event); });
    return run_on_node(order, level, own);
  }

  Shelf shelf(const Package& package, const std::string& level) const {
    return {store, package, package.variant_for(level)};
  }

  builder::Machine machine{store, platform, events, 1};
};

TEST_F(Protocol, AnOrderIsPrivateAndOutlivesItsSources) {
  builder::Job job = job_of(add("pkg"));
  os::write_file(folder / "source/file", "text");
  job.sources.files.push_back({{}, folder / "source"});
  const Order order = Order::place(job, store);
  os::remove_tree(folder / "source");
  EXPECT_EQ(os::read_file(order.job().sources.files.at(0).path / "file"), "text");
  EXPECT_EQ(fs::status(order.folder()).permissions(), fs::perms::owner_all);
  order.remove();
  EXPECT_FALSE(fs::exists(store.job_folder("pkg")));
}

TEST_F(Protocol, WhoeverFindsAllLevelsShelvedInstallsThemOnce) {
  const Package package = add("pkg", {kV2, kV3});
  const Order order = Order::place(job_of(package), store);
  os::write_file(store.log_folder("pkg") / package.hash / "keep", "");
  shelf(package, kV3).put(built(package, kV3));
  EXPECT_TRUE(node(order, kV3));
  EXPECT_FALSE(installed(package));

  shelf(package, kV2).put(built(package, kV2));
  EXPECT_TRUE(node(order, kV2));
  EXPECT_EQ(installed(package).value().variants.size(), 2U);
  EXPECT_FALSE(shelf(package, kV3).is_filled());
  // The package has no spec, so a build would fail.
  EXPECT_TRUE(node(order, kV3));
}

TEST_F(Protocol, ANodeWithAnotherSystemBuildsNothing) {
  plan.host.glibc = "2.17";
  EXPECT_FALSE(node(Order::place(job_of(add("pkg")), store), kV2));
  EXPECT_THAT(failures(), HasSubstr("differs from the one that planned the build, in glibc"));
}

TEST_F(Protocol, ADamagedShelfIsNotSound) {
  const Package package = add("pkg");
  shelf(package, kV2).put(built(package, kV2));
  EXPECT_TRUE(shelf(package, kV2).is_sound());
  os::write_file(shelf(package, kV2).arrival({}).tree / "lib/file", "damaged");
  EXPECT_FALSE(shelf(package, kV2).is_sound());
}

TEST_F(Protocol, OnlyAWholeLastEventIsASuccess) {
  const Package package = add("pkg");
  const Order order = Order::place(job_of(package), store);
  const std::string last = write_event({.body = event::RunFinished{true}});
  os::write_file(order.events_file(kV2), last.substr(0, last.size() - 1));
  Watch torn(machine, package, kV2, order);
  torn.set_id("7");
  torn.poll();
  EXPECT_EQ(torn.outcome(), Watch::Outcome::kOpen);
  torn.set_state({"COMPLETED"});
  torn.poll();
  EXPECT_EQ(torn.outcome(), Watch::Outcome::kFailed);
  EXPECT_THAT(failures(), HasSubstr("job 7 ended as COMPLETED"));

  os::append_file(order.events_file(kV2), "\n");
  Watch whole(machine, package, kV2, order);
  whole.set_id("8");
  whole.poll();
  EXPECT_EQ(whole.outcome(), Watch::Outcome::kSucceeded);
}

TEST(Constraint, NamesTheFeaturesThatRunTheLevel) {
  const std::set<std::string> features{"v4", "x86_64_v3", "skylake-avx512", "gpu"};
  EXPECT_EQ(constraint_for(kV3, false, features), "skylake-avx512|x86_64_v3");
  EXPECT_EQ(constraint_for(kV2, true, features), "");
}

}  // namespace
}  // namespace bld::exec::slurm
