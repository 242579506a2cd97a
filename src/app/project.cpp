#include "app/project.hpp"

#include <fmt/core.h>

#include "app/event_log.hpp"
#include "app/source_listing.hpp"
#include "engine/downloads.hpp"
#include "engine/workspace.hpp"
#include "exec/local.hpp"
#include "os/interrupt.hpp"
#include "plan/reading.hpp"
#include "plan/spec_view.hpp"
#include "sandbox/shell.hpp"

namespace bld::app {
namespace {

config::Config load(config::Options options) {
  options.installed_config = Installation::find().config;
  options.libexec = Installation::find().libexec;
  return config::load_settings(options);
}

Error not_installed(const std::string& message, const std::vector<Manifest>& others, const std::string& hint) {
  Error error = Error::failure(message);
  for (const Manifest& other : others) {
    error =
        error.note(fmt::format("installed: {}/{} (version {}, {})", other.name, other.hash, other.version, other.arch));
  }
  return error.hint(hint + (others.empty() ? "" : ", or name an installed one as PKG/HASH"));
}

}  // namespace

Project::Project(config::Options options, std::string command) : Project(load(std::move(options))) {
  command_ = std::move(command);
}

Project::Project(config::Config settings)
    : installation_(Installation::find()),
      settings_(std::move(settings)),
      store_(settings_.root, settings_.upstreams),
      planner_(settings_) {}

engine::Decisions Project::decide(const Plan& plan) {
  engine::Witness witness(settings_, plan, planner_.platform());
  return engine::decide_all(plan, store_, witness, false);
}

engine::Decisions Project::decide_with_caches(const Plan& plan, EventStream& events) {
  engine::Witness witness(settings_, plan, planner_.platform());
  engine::Decisions decisions = engine::decide_all(plan, store_, witness, false);
  engine::Downloads(settings_, plan, store_, witness, events, {}).look_up(decisions);
  return decisions;
}

bool Project::build(engine::Request request, EventStream& events) {
  if (!request.executor) request.executor = exec::local(request.keep_going);
  // Shared, since the stream and its listeners outlive this call.
  const auto plan = std::make_shared<const Plan>(planner_.plan(request.targets));

  events.listen([log = std::make_shared<EventLog>(store_.run_folder())](const Event& event) { log->add(event); });
  events.listen([store = store_, plan](const Event& event) {
    const auto* started = event.as<event::PhaseStarted>();
    const Package* package = started != nullptr && started->phase == "fetch" ? plan->find(started->package) : nullptr;
    if (package != nullptr) save_source_listing(store, *package);
  });
  events.emit(event::RunStarted{plan->targets, store_.root(), settings_.jobs});
  try {
    const bool ok = engine::run_plan(settings_, *plan, planner_.platform(), store_, request, events);
    events.emit(event::RunFinished{ok});
    return ok;
  } catch (...) {
    events.emit(event::RunFinished{false, os::interrupt_signal() != 0});
    throw;
  }
}

Recipe Project::expand(const Plan& plan, const Package& package, const Variant& variant, const fs::path& work) {
  // The plain root in place of its padded alias keeps the text readable, and true to what is installed.
  const fs::path prefix = store_.root() / plan.directory(package);
  const fs::path tree = &variant == package.variants.data() ? prefix : variant_tree(prefix, variant.level);
  sandbox::Box box = planner_.platform().box();
  const os::TempDir specs;
  if (package.sees_specs) {
    plan::SpecView::of(settings_, package).copy_to(specs.path());

    box.mounts.push_back({sandbox::Mount::Kind::kWritable, specs.path(), package.spec_folder});
  }
  for (const Package* dependency : plan.build_closure(package)) {
    const fs::path place = store_.root() / plan.directory(*dependency);
    if (!dependency->system && fs::exists(place)) box.mounts.push_back(sandbox::Mount::read_only(place));
  }
  sandbox::Shell shell(box);
  Recipe recipe =
      plan::make_recipe(settings_, plan, package, variant.level, engine::paths_below(work, store_.root(), tree), shell);
  recipe.install += std::exchange(recipe.clean_up, "");
  return recipe;
}

Manifest Project::installed(const std::string& target) {
  const size_t slash = target.find('/');
  if (slash == 0) throw Error::usage(fmt::format("'{}' names no package", target)).hint("write PKG or PKG/HASH");
  if (slash != std::string::npos) {
    const std::vector<Manifest> all = store_.list(target.substr(0, slash));
    std::vector<Manifest> matching;
    std::copy_if(all.begin(), all.end(), std::back_inserter(matching),
                 [&](const Manifest& manifest) { return manifest.hash.starts_with(target.substr(slash + 1)); });
    if (matching.size() == 1) return matching.front();
    if (matching.empty()) throw not_installed(fmt::format("{} is not installed", target), all, "see 'bld list'");
    throw not_installed(fmt::format("{} matches several packages", target), matching, "give more of the hash");
  }
  const Plan plan = planner_.plan({target});
  const Package& package = plan.at(plan.targets.front());
  if (package.system) {
    throw Error::failure(
        fmt::format("{} is a system package: the host has it in {}", package.name, package.system->prefix.string()));
  }
  auto manifest = store_.find(plan.directory(package));
  if (manifest && manifest->hash == package.hash) return std::move(*manifest);
  const std::vector<Manifest> others = store_.list(package.name);
  throw not_installed(
      fmt::format("{} {} is not installed with the planned hash {}", package.name, package.version, package.hash),
      others,
      fmt::format("run '{} build {}'{}", command_, target,
                  others.empty() ? "" : " ('explain' shows what has changed)"));
}

std::vector<Manifest> Project::with_dependencies(Manifest manifest) const {
  return app::with_dependencies(store_, std::move(manifest));
}

std::vector<Manifest> with_dependencies(const store::Store& store, Manifest manifest) {
  std::vector<Manifest> all;
  for (const Dependency& dependency : manifest.dependencies) {
    if (dependency.directory.empty()) continue;
    auto found = store.find(dependency.directory);
    if (!found) {
      throw Error::failure(fmt::format("{} needs {}, which is gone from the root", manifest.name, dependency.directory))
          .hint(fmt::format("run 'bld build {}'", manifest.name));
    }
    all.push_back(std::move(*found));
  }
  all.push_back(std::move(manifest));
  return all;
}

}  // namespace bld::app
