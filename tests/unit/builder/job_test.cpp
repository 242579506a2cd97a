#include "builder/job.hpp"
#include "base/secrets.hpp"
#include "support/stack.hpp"

namespace bld::builder {
namespace {

using JobFile = Stack;
using testing::HasSubstr;

TEST_F(JobFile, HoldsTheClosureAndAnyBytesAndTeachesItsSecrets) {
  add("unrelated");
  add("tool");
  Job job = job_of(add("pkg", {kV2, kV3}, {}, {"tool"}));
  job.plan.preamble = {{"", "caf\xe9.file", std::string("a\0\xff", 3)}};
  job.settings.defines["forge_token"] = "k3Jq9xT7bZ2m";
  const std::string text = write_job(job);
  const Job again = read_job(text, "job.json");
  EXPECT_EQ(write_job(again), text);
  EXPECT_EQ(again.plan.packages().size(), 2U);
  EXPECT_EQ(again.package().variants[1].key, job.package().variants[1].key);
  EXPECT_EQ(again.plan.preamble.at(0).text, job.plan.preamble[0].text);
  EXPECT_TRUE(holds_secret("x k3Jq9xT7bZ2m"));
}

TEST_F(JobFile, ADamagedOneIsRefusedByName) {
  const std::string text = write_job(job_of(add("pkg")));
  for (const std::string& damaged :
       {text.substr(0, text.size() / 2), replace_all(text, "false", "[]"), std::string(R"({"format": 1})")}) {
    EXPECT_THAT(error_of([&] { read_job(damaged, "job.json"); }), HasSubstr("job.json"));
  }
}

}  // namespace
}  // namespace bld::builder
