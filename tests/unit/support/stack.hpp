#pragma once

#include "builder/job.hpp"
#include "engine/assemble.hpp"
#include "platform/platform.hpp"
#include "relocate/relocate.hpp"
#include "store/artifact.hpp"
#include "support/testing.hpp"

namespace bld {

inline const std::string kV2 = "x86-64-v2";
inline const std::string kV3 = "x86-64-v3";

// A plan of made-up packages with a real root, for tests that need no spec and no compiler.
class Stack : public testing::Test {
 protected:
  Stack() {
    settings.root = store.root();
    settings.cache_dir = folder / "cache";
    settings.lock_file = folder / "bld.lock";
    settings.libexec = BLD_BINARY_DIR "/libexec";
    settings.levels = {kV2, kV3};
    settings.jobs = 2;
    plan.arch = "test_amd64_gcc12";
    plan.host.machine = "x86_64";
    store.create();
    events.listen([this](const Event& event) { seen.push_back(event); });
  }

  // It becomes the target.
  Package add(const std::string& name, const Strings& levels = {kV2}, const Strings& needs = {},
              const Strings& build_needs = {}) {
    Package package{.name = name,
                    .group = "external",
                    .version = "1",
                    .full_version = "1",
                    .hash = hash_inputs({{"name", name}}),
                    .vectorized = levels.size() > 1,
                    .run_requires = needs,
                    .build_requires = build_needs};
    for (const auto& level : levels) package.variants.push_back({.level = level, .key = hash_inputs({{name, level}})});
    plan.add(package);
    plan.targets = {name};
    return package;
  }

  // A variant whose tree has that one file.
  builder::Arrival built(const Package& package, const std::string& level, const std::string& file = "lib/file") {
    store::StagedArtifact staged{{.level = level,
                                  .key = package.variant_for(level).key,
                                  .padding = relocate::make_padding(store.root(), kDefaultPadding),
                                  .observed = Observed::kAll},
                                 folder / std::to_string(staged_count_++)};
    os::write_file(staged.tree() / file, level);
    fs::create_directories(staged.root_files());
    staged.artifact.files = store::scan_tree(staged.tree(), store.root(), kX86);
    return builder::Arrival::of({.name = package.name,
                                 .group = package.group,
                                 .version = "1",
                                 .full_version = "1",
                                 .hash = package.hash,
                                 .arch = plan.arch},
                                staged);
  }

  std::optional<Manifest> installed(const Package& package) const { return store.find(plan.directory(package)); }

  std::optional<Manifest> assemble(const Package& package, std::vector<builder::Arrival> arrivals) {
    return engine::assemble({store, package, {}, settings.libexec, events}, installed(package), std::move(arrivals));
  }

  builder::Job job_of(const Package& package) const {
    builder::Job job{.settings = settings, .plan = plan.part_for(plan.at(package.name))};
    for (const Variant& variant : package.variants) job.levels.push_back(variant.level);
    return job;
  }

  // "PHASE: MESSAGE" of each.
  std::string failures() const {
    std::string text;
    for (const Event& event : seen) {
      if (const auto* failed = event.as<event::Failed>()) text += failed->phase + ": " + failed->message;
    }
    return text;
  }

  os::TempDir folder;
  store::Store store{folder / "root"};
  Settings settings;
  Plan plan;
  platform::Platform platform{settings};
  EventStream events;
  std::vector<Event> seen;

 private:
  std::atomic<int> staged_count_ = 0;
};

}  // namespace bld
