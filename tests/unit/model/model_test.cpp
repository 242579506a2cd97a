#include <nlohmann/json.hpp>
#include <random>

#include "model/event.hpp"
#include "model/manifest.hpp"
#include "support/testing.hpp"

namespace bld {
namespace {

TEST(Json, AnyBytesComeBack) {
  std::mt19937 random(2);
  const Strings pieces{"a",    "\xef", "\x9e", "\x9f", "\x80", "\xbf", "\xc3",
                       "\xed", "\xa0", "\xf4", "\x90", "\xff", "é",    {'\0'}};
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    for (auto length = random() % 7; length > 0; --length) text += pieces[random() % pieces.size()];
    const Json value = Json::object({{text, text}});
    ASSERT_TRUE(parse_json(dump_json(value), "x") == value) << testing::PrintToString(text);
  }
}

TEST(Manifest, EachLevelGetsItsOwnReadsBack) {
  std::mt19937 random(4);
  for (int round = 0; round < 300; ++round) {
    Manifest manifest{.name = "z",
                      .variants = {{.level = "x86-64-v2"}, {.level = "x86-64-v3"}, {.level = "x86-64-v4"}}};
    for (Artifact& artifact : manifest.variants) {
      for (auto count = random() % 5; count > 0; --count)
        artifact.reads["/" + std::to_string(random() % 3)] = random() % 4 == 0 ? "absent" : "present";
    }
    const Manifest back = read_manifest(write_manifest(manifest), "m");
    ASSERT_TRUE(std::ranges::equal(back.variants, manifest.variants, {}, &Artifact::reads, &Artifact::reads)) << round;
  }
}

TEST(Manifest, WhatAllLevelsReadIsWrittenOnce) {
  const Reads reads{{"/usr/include/stdio.h", "present"}};
  const std::string text = write_manifest(
      {.name = "z", .variants = {{.level = "x86-64-v2", .reads = reads}, {.level = "x86-64-v3", .reads = reads}}});
  EXPECT_TRUE(has_text(text, "stdio.h"));
  EXPECT_EQ(text.find("stdio.h"), text.rfind("stdio.h"));
}

TEST(Manifest, DamageGivesAnErrorAndNeverACrash) {
  Manifest manifest{.name = "z", .variants = {{.level = "x86-64-v2", .files = {{.path = "lib/a", .sha256 = "0"}}}}};
  const std::string text = write_manifest(manifest);
  EXPECT_EQ(write_manifest(read_manifest(text, "m")), text);
  std::mt19937 random(3);
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    std::string damaged = text;
    damaged[random() % damaged.size()] = "0\"[]{},x"[random() % 8];
    refused += error_of([&] { read_manifest(damaged, "m"); }).starts_with("m: error: ") ? 1 : 0;
  }
  EXPECT_GT(refused, 250);
}

TEST(Events, SurviveATornLastLineAndUnknownKinds) {
  const std::string line = write_event({7, 3, 1.5, event::Failed{.package = "z", .tail = {"a\nb"}}});
  const auto events = read_events(line + "{\"format\":1,\"event\":\"later\"}\n" + line.substr(0, 20), "e");
  ASSERT_EQ(events.size(), 1U);
  EXPECT_EQ(write_event(events[0]), line);
  EXPECT_EQ(read_events(line + "\r\n" + line.substr(0, line.size() - 1), "e").size(), 2U);
}

TEST(Manifest, Format1TellsWhichVariantsHadTheirHashesReplaced) {
  const auto read = [](const std::string& fields) {
    return read_manifest(
               R"({"format": 1, "name": "a", "variants": [{"level": "x86-64", "observed": true, )" + fields + "}]}", "")
        .variants[0];
  };
  const auto lineage = [](const std::string& history) {
    return R"("lineage": {"recipe": "r", "against": {}, "hashes": {}, "content": "c", "obstacle": "", "history": ")" +
           history + "\"}";
  };
  const std::string files = R"("files": [{"path": "d", "type": "folder"}], "seconds": )";
  EXPECT_TRUE(read(lineage("restamped from 1234 in this root")).has_replaced_hashes);
  EXPECT_TRUE(read(files + R"({"unpack": 1, "audit": 1})").has_replaced_hashes);
  EXPECT_FALSE(read(files + R"({"install": 1, "audit": 1})").has_replaced_hashes);
  const Artifact built = read(lineage("not restamped: its scripts have changed"));
  EXPECT_EQ(std::tuple(built.has_replaced_hashes, built.observed, built.lineage.recipe),
            std::tuple(false, Observed::kCompilers, ""));
}

}  // namespace
}  // namespace bld
