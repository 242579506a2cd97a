#include "engine/run.hpp"
#include <latch>
#include "engine/assemble.hpp"
#include "support/stack.hpp"

namespace bld::engine {
namespace {

using builder::Job;
using builder::Machine;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

struct FakeExecutor : Executor {
  std::function<Launch(const Job&)> act;
  Launch launch(const Job& job, std::vector<Arrival> /*taken*/, const MayKeep& /*may_keep*/) override {
    return act(job);
  }
};

class Scheduling : public Stack {
 protected:
  bool run(const std::function<Executor::Launch(const Job&)>& act, bool keep_going = false) {
    const auto make = [&](const BuildSettings&, Machine&) {
      auto executor = std::make_unique<FakeExecutor>();
      executor->act = act;
      return executor;
    };
    return run_plan(settings, plan, platform, store,
                    {.targets = plan.targets, .keep_going = keep_going, .no_cutoff = true, .executor = make}, events);
  }

  bool finish(const Job& job) {
    note(job.package().name + " " + join(job.levels, " "));
    std::vector<Arrival> arrivals;
    for (const auto& level : job.levels) {
      Artifact& artifact = arrivals.emplace_back(built(job.package(), level)).artifact;
      artifact.lineage.content = outcome;
      for (const auto& name : job.package().run_requires)
        artifact.reads["files " + name + " " + level] = installed(plan.at(name)).value().find(level)->files_state();
    }
    return job.package().name != "bad" && assemble(job.package(), arrivals);
  }

  bool run_at_once(bool keep_going = false) {
    return run([&](const Job& job) { return Executor::Launch{finish(job)}; }, keep_going);
  }

  void note(const std::string& text) {
    const std::lock_guard lock(mutex);
    story.push_back(text);
  }

  std::mutex mutex;
  Strings story;
  std::string outcome = "first";  // stands for the files of every build
};

TEST_F(Scheduling, OnlyMissingLevelsBecomeJobsAndDependenciesComeFirst) {
  const Package low = add("low", {kV2, kV3});
  add("top", {kV2}, {"low"});
  assemble(low, {built(low, kV2)});
  EXPECT_TRUE(run_at_once());
  EXPECT_TRUE(run_at_once());
  EXPECT_THAT(story, ElementsAre("low " + kV3, "top " + kV2));
}

TEST_F(Scheduling, ADependentIsBuiltInTheSameRunIfItsDependencyComesOutDifferently) {
  const Package low = add("low");
  add("top", {kV2}, {"low"});
  for (const char* next : {"first", "first", "second"}) {
    outcome = next;
    os::remove_tree(store.root() / plan.directory(low));
    EXPECT_TRUE(run_at_once());
  }
  EXPECT_THAT(story, ElementsAre("low " + kV2, "top " + kV2, "low " + kV2, "low " + kV2, "top " + kV2));
}

TEST_F(Scheduling, AFailureStopsItsDependentsAlone) {
  add("bad");
  add("above", {kV2}, {"bad"});
  add("low");
  add("beside", {kV2}, {"low"});
  plan.targets = {"above", "beside"};
  EXPECT_FALSE(run_at_once(true));
  EXPECT_THAT(story, UnorderedElementsAre("bad " + kV2, "low " + kV2, "beside " + kV2));
}

TEST_F(Scheduling, AQueueGetsADependentBeforeItsDependencyHasEnded) {
  add("low");
  add("top", {kV2}, {"low"});
  std::latch both(2);
  EXPECT_TRUE(run([&](const Job& job) {
    note("queued " + job.package().name);
    both.count_down();
    return Executor::Launch{true, [&, job] {
                              both.wait();
                              return finish(job);
                            }};
  }));
  EXPECT_THAT(story, ElementsAre("queued low", "queued top", "low " + kV2, "top " + kV2));
}

TEST_F(Scheduling, AQueuesWordIsNoSuccess) {
  add("pkg");
  EXPECT_FALSE(run([](const Job&) { return Executor::Launch{true, [] { return true; }}; }));
  EXPECT_THAT(failures(), HasSubstr("its jobs have ended, but it is not installed"));
}

}  // namespace
}  // namespace bld::engine
