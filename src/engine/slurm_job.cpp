#include "engine/slurm_job.hpp"

#include <fmt/core.h>

#include "base/secrets.hpp"
#include "engine/package_build.hpp"
#include "engine/retention.hpp"
#include "engine/slurm_files.hpp"
#include "engine/verdict.hpp"
#include "env/toolfiles.hpp"
#include "store/lease.hpp"
#include "store/verify.hpp"

namespace bld::engine::slurm {
namespace {

const Variant& ordered_variant(const Plan& plan, const Order& order) {
  const Package* package = plan.find(order.package);
  if (package != nullptr && !package->system && package->variant_for(order.level).key == order.key) {
    return package->variant_for(order.level);
  }
  Strings differing;
  const HashInputs inputs = package != nullptr ? without_secrets(package->inputs) : HashInputs();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!contains(order.inputs, inputs[i])) differing.push_back(inputs[i].label);
  }
  throw Error::failure(fmt::format("the node plans another build than the one that was submitted{}",
                                   differing.empty() ? "" : "; these inputs differ: " + join(differing, ", ")))
      .hint("leave the specs alone during a run, and use nodes with the compiler and system of the submitting host");
}

class Job {
 public:
  Job(const Context& context, const Order& order, bool rebuild)
      : context_(context),
        order_(order),
        rebuild_(rebuild && contains(context.plan.targets, order.package)),
        lease_(context.store, planned_directories(context.plan)),
        fetcher_(context.settings, [&](const std::string& text) { context.events.emit(event::Note{.text = text}); }) {}

  bool run() {
    Phases phases(context_.events, order_.package, order_.level);
    if (const std::string node = os::get_env("SLURMD_NODENAME"); !node.empty()) phases.note("started on " + node);
    std::optional<VariantBuild> build;
    if (!phases.run("setup", [&] { set_up(phases, build); })) return false;
    if (build) {
      Siblings none;
      if (!build->prepare() || !build->build(none)) return false;
      const bool shelved = phases.run("shelve", [&] {
        shelf(*variant_).put(build->manifest(), build->take_artifact());
        Workspace::discard(work_folder(), order_.level);
      });
      if (!shelved) return false;
    }
    return install_if_complete();
  }

 private:
  fs::path work_folder() const { return context_.store.work_folder(order_.package); }
  Shelf shelf(const Variant& variant) const { return {context_.store, *package_, variant}; }

  Decision decide_now(const Package& package, bool rebuild) const {
    const fs::path prefix = context_.store.root() / context_.plan.directory(package);
    if (!package.system) look_afresh(context_.store.root(), prefix);
    return decide(context_.plan, package, context_.store, context_.witness, rebuild);
  }

  void set_up(Phases& phases, std::optional<VariantBuild>& build) {
    variant_ = &ordered_variant(context_.plan, order_);
    package_ = &context_.plan.at(order_.package);
    if (context_.settings.sandbox) sandbox::require_available();
    // The jobs of a package share its lock, which keeps local builds out.
    package_lock_.emplace(context_.store.lock_file(order_.package), phases.on_wait(), os::FileLock::Mode::kShared);
    level_lock_.emplace(context_.store.lock_file(order_.package + "@" + order_.level), phases.on_wait());

    const Decision decision = decide_now(*package_, rebuild_);
    context_.snapshot.take(*package_);
    sources_.emplace(*package_, context_.snapshot, fetcher_,
                     decision.has(Action::kReuse) ? &*decision.installed : nullptr);
    const auto index = static_cast<size_t>(variant_ - package_->variants.data());
    if (decision.variants[index].action == Action::kReuse || shelf(*variant_).is_filled()) return;

    for (const Package* dependency : context_.plan.build_closure(*package_)) {
      const Decision& found = dependencies_[dependency->name] = decide_now(*dependency, false);
      for (const VariantDecision& variant : found.variants) {
        if (variant.action != Action::kBuild) continue;
        throw Error::failure(fmt::format("its dependency {} is not installed", dependency->name))
            .note("on this node, " + variant.reason)
            .hint("run bld again");
      }
      if (!dependency->system) store::require_intact(context_.store, context_.plan.directory(*dependency));
    }
    visible_ = installed_of(context_.plan, context_.plan.build_closure(*package_), dependencies_);
    linked_ = installed_of(context_.plan, context_.plan.run_closure(*package_), dependencies_);
    Workspace::discard(work_folder(), order_.level);
    build.emplace(context_, *package_, *variant_, visible_, linked_, *sources_);
  }

  bool install_if_complete() {
    const os::FileLock alone(context_.store.lock_file(order_.package + "@install"));
    store::recover(context_.store, context_.plan.directory(*package_));
    const Decision decision = decide_now(*package_, rebuild_);
    std::vector<Shelf> shelves;
    for (size_t i = 0; i < package_->variants.size(); ++i) {
      if (decision.variants[i].action == Action::kBuild) shelves.push_back(shelf(package_->variants[i]));
    }
    const auto filled = [](const Shelf& next) { return next.is_filled(); };
    if (!std::all_of(shelves.begin(), shelves.end(), filled)) return true;
    // With none left, another job has installed them while this one was still clearing its workspace.
    const bool installed = shelves.empty() || install(decision, shelves);
    // Artifacts that were refused are built again by the next run.
    for (const Shelf& next : shelves) next.clear();
    ::rmdir(work_folder().c_str());
    return installed;
  }

  bool install(const Decision& decision, const std::vector<Shelf>& shelves) const {
    Phases phases(context_.events, order_.package);
    const os::TempDir scratch(work_folder());
    const bool new_baseline = decision.variants.front().action == Action::kBuild;
    Manifest manifest = new_baseline ? shelves.front().manifest() : *decision.installed;
    std::vector<store::StagedArtifact> kept;
    std::vector<store::StagedArtifact> artifacts;
    const bool gathered = phases.run("gather", [&] {
      kept = kept_artifacts(context_, *package_, decision, &*sources_, scratch.path());
      for (const Shelf& next : shelves) {
        if (sources_->match(artifacts.emplace_back(next.artifact()).artifact)) continue;
        throw Error::failure("its levels were built from different archives").hint("pin them with 'bld lock'");
      }
    });
    if (!gathered) return false;

    const fs::path baseline_tree = (new_baseline ? artifacts : kept).front().tree();
    bool alike = true;
    for (store::StagedArtifact& staged : artifacts) {
      const std::string& level = staged.artifact.level;
      Phases own(context_.events, order_.package, level, Workspace::log_file(context_.store, *package_, level));
      alike = Verdict(own, staged.artifact).compare(baseline_tree, staged.tree()) && alike;
    }
    return alike && phases.run("store", [&] {
      append(artifacts, kept);
      for (const Shelf& next : shelves) next.release();
      install_artifacts(context_, *package_, manifest, std::move(artifacts));
    });
  }

  const Context& context_;
  const Order& order_;
  bool rebuild_;
  store::Lease lease_;
  fetch::Fetcher fetcher_;

  // From set_up().
  const Package* package_ = nullptr;
  const Variant* variant_ = nullptr;
  std::optional<os::FileLock> package_lock_;
  std::optional<os::FileLock> level_lock_;
  std::optional<Sources> sources_;
  Decisions dependencies_;
  Dependencies visible_;
  Dependencies linked_;
};

}  // namespace

bool run_job(const Context& context, const fs::path& order_file, bool rebuild) {
  const Order order = Order::read(order_file);
  context.events.listen(
      [file = Order::events_file(order_file)](const Event& event) { os::append_file(file, write_event(event)); });
  Context own = context;
  own.one_level = true;
  return Job(own, order, rebuild).run();
}

}  // namespace bld::engine::slurm
