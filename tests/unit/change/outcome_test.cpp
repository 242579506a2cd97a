#include "change/outcome.hpp"

#include "support/testing.hpp"

namespace bld::change {
namespace {

using testing::HasSubstr;

// low passes at v2 and fails at v3, so top is never started.
Outcome outcome_of_a_failed_level(const std::string& message) {
  Plan plan;
  plan.add({.name = "untouched", .variants = {{.level = "v2"}}});
  plan.add({.name = "low", .variants = {{.level = "v2"}, {.level = "v3"}}});
  plan.add({.name = "top", .run_requires = {"low"}, .variants = {{.level = "v2"}}});
  std::vector<Event> events;
  EventStream stream;
  stream.listen([&](const Event& event) { events.push_back(event); });
  stream.emit(event::PhaseFinished{true, 2}, stream.emit(event::PhaseStarted{"low", "v2", "audit"}));
  stream.emit(event::PhaseFinished{false, 1}, stream.emit(event::PhaseStarted{"low", "v3", "build"}));
  stream.emit(event::Failed{.package = "low", .level = "v3", .phase = "build", .message = message});
  return {
      .base = "old", .head = "new", .jobs = read_jobs(plan, {"low", "top"}, events), .failures = read_failures(events)};
}

TEST(Outcomes, EachVariantHasPassedFailedOrBeenSkipped) {
  const Outcome outcome = outcome_of_a_failed_level("no");
  Strings results;
  for (const Job& job : outcome.jobs) results.push_back(job.package + " " + job.level + " " + job.result);
  EXPECT_EQ(results, (Strings{"low v2 passed", "low v3 failed", "top v2 skipped"}));
  EXPECT_THAT(write_summary(outcome), testing::AllOf(testing::StartsWith("-1 for new, on top of old"),
                                                     HasSubstr("Not built, after a failure: `top`")));
  EXPECT_THAT(write_junit(outcome), HasSubstr(R"(tests="3" failures="1" errors="0" skipped="1")"));
  EXPECT_THAT(write_summary({.base = "old", .head = "new"}), testing::StartsWith("+1"));
}

TEST(Outcomes, WhatABuildPrintedStaysText) {
  const Outcome outcome = outcome_of_a_failed_level("```\n@everyone </failure>\xff");
  EXPECT_THAT(write_summary(outcome), HasSubstr("````\n```\n@everyone"));
  EXPECT_THAT(write_junit(outcome), testing::AllOf(HasSubstr("&lt;/failure&gt;"), testing::Not(HasSubstr("\xff"))));
}

}  // namespace
}  // namespace bld::change
