#include "exec/local.hpp"

#include "engine/job_build.hpp"

namespace bld::exec {
namespace {

class Local : public engine::Executor {
 public:
  Local(engine::Machine& machine, bool keep_going) : machine_(machine), keep_going_(keep_going) {}

  Launch launch(const engine::Job& job, engine::Witness* witness) override {
    engine::JobBuild build(job, machine_);
    if (!build.run(keep_going_, witness != nullptr)) return {};
    const auto installed = job.joins ? machine_.store.find(job.plan.directory(job.package())) : std::nullopt;
    if (!engine::install_arrivals(job, machine_, installed, build.arrivals())) return {};
    build.discard_workspaces();
    return {true};
  }

 private:
  engine::Machine& machine_;
  bool keep_going_;
};

}  // namespace

engine::MakeExecutor local(bool keep_going) {
  return [keep_going](const BuildSettings& settings, engine::Machine& machine) {
    engine::require_build_tools(settings);
    return std::make_unique<Local>(machine, keep_going);
  };
}

}  // namespace bld::exec
