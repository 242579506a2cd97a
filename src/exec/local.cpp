#include "exec/local.hpp"

#include "builder/variant.hpp"
#include "builder/workspace.hpp"
#include "engine/assemble.hpp"

namespace bld::exec {
namespace {

class Local : public engine::Executor {
 public:
  Local(builder::Machine& machine, bool keep_going) : machine_(machine), keep_going_(keep_going) {}

  Launch launch(const builder::Job& job, std::vector<builder::Arrival> taken, const MayKeep& /*may_keep*/) override {
    const std::vector<builder::Arrival> built = builder::build_job(job, machine_, keep_going_);
    if (built.empty()) return {};
    append(taken, built);
    const auto installed = job.joins ? machine_.store.find(job.plan.directory(job.package())) : std::nullopt;
    if (!engine::assemble(job, machine_, installed, std::move(taken))) return {};
    builder::discard_work_folder(machine_.store.work_folder(job.package().name));
    return {true};
  }

 private:
  builder::Machine& machine_;
  bool keep_going_;
};

}  // namespace

engine::MakeExecutor local(bool keep_going) {
  return [keep_going](const BuildSettings& settings, builder::Machine& machine) {
    builder::require_build_tools(settings);
    return std::make_unique<Local>(machine, keep_going);
  };
}

}  // namespace bld::exec
