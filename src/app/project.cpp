#include "app/project.hpp"

#include <fmt/chrono.h>
#include <grp.h>

#include <utility>

#include "app/source_listing.hpp"
#include "builder/workspace.hpp"
#include "env/modules.hpp"
#include "exec/local.hpp"
#include "fetch/image.hpp"
#include "gpu/kind.hpp"
#include "os/interrupt.hpp"
#include "plan/reading.hpp"
#include "plan/spec_view.hpp"
#include "reuse/resolver.hpp"
#include "store/frozen.hpp"
#include "store/readers.hpp"
#include "trace/shell.hpp"

namespace bld::app {
namespace {

config::Config load(config::Options options) {
  options.installed_config = Installation::find().config;
  options.libexec = Installation::find().libexec;
  return config::load_settings(options);
}

// A listener that saves a run's events as JSON lines, in a file named by its start. A run with nothing to do leaves
// none.
std::function<void(const Event&)> event_log(const fs::path& folder) {
  const fs::path file = folder / fmt::format("{:%Y%m%dT%H%M%SZ}-{}.jsonl", fmt::gmtime(std::time(nullptr)), ::getpid());
  return [file, held = std::vector<Event>(), has_work = false](const Event& event) mutable {
    held.push_back(event);
    has_work = has_work || event.as<event::PhaseStarted>() != nullptr;
    if (!has_work) return;
    std::string text;
    for (const Event& next : std::exchange(held, {})) text += write_event(next);
    try {
      os::append_file(file, text);
    } catch (const std::exception&) {
      // On a full disk, the build's own failure is the one to report.
    }
  };
}

}  // namespace

Project::Project(config::Options options, std::function<std::string()> command) : Project(load(std::move(options))) {
  command_ = std::move(command);
}

Project::Project(config::Config settings)
    : installation_(Installation::find()), settings_(std::move(settings)), store_(settings_.root, settings_.upstreams) {
  settings_.superseded = store::superseded_prefixes(store_);
}

plan::Planner& Project::planner() {
  if (planner_) return *planner_;
  if (!settings_.image_source.empty()) {
    settings_.image = fetch::open_image(settings_, [](const std::string& text) { fmt::print(stderr, "{}\n", text); });
  }
  platform::Platform& platform = planner_.emplace(settings_).platform();
  config::choose_levels(settings_, platform.sysroot().machine());
  for (const gpu::Kind* kind : gpu::kinds()) {
    if (kind->own(settings_.optional_gpu_archs).empty()) continue;
    Strings archs = platform.toolkit(*kind).usable(settings_.optional_gpu_archs);
    append(archs, kind->own(settings_.gpu_archs));
    settings_.gpu_archs = gpu::overlaid(settings_.gpu_archs, kind->parse_archs(archs));
  }
  return *planner_;
}

os::Sysroot Project::system_of(const Manifest& manifest) {
  if (manifest.image().empty()) return {};
  if (!settings_.image_source.empty()) planner();
  std::vector<fs::path> roots = settings_.upstreams;
  roots.push_back(settings_.root);
  return {fetch::find_image(settings_, manifest.image()).value_or(Image()).folder, roots};
}

reuse::Decisions Project::decide(const Plan& plan, EventStream* events) {
  reuse::Witness witness(settings_, plan, planner().platform());
  std::optional<reuse::Offers> offers;
  return reuse::Resolver(plan, store_, witness, events ? &offers.emplace(settings_, store_, *events) : nullptr, {})
      .forecast();
}

std::optional<Manifest> Project::find(const Plan& plan, const Package& package) const {
  auto found = package.system ? std::nullopt : store_.find(plan.directory(package));
  return found && found->hash == package.hash ? std::move(found) : std::nullopt;
}

Manifest Project::hold(Manifest manifest) {
  leases_.emplace_back(store_, concat(manifest.dependency_directories(), {manifest.directory()}));
  return manifest;
}

void Project::apply_readers(const std::string& package) const {
  const auto choices = settings_.choices.find(package);
  if (choices == settings_.choices.end() || !choices->second.readers) return;
  const std::string name = choices->second.readers.value_or("");
  if (name.empty()) return store::set_readers(store_, package, std::nullopt);
  const group* found = ::getgrnam(name.c_str());
  if (found == nullptr)
    throw Error::usage(fmt::format("this machine has no group '{}'", name)).at(choices->second.readers_place);
  store::set_readers(store_, package, found->gr_gid);
}

bool Project::build(engine::Request request, EventStream& events, std::vector<store::Build>* later) {
  if (!request.executor) request.executor = exec::local(request.keep_going);
  settings_.superseded = store::superseded_prefixes(store_);
  // Shared, since the stream and its listeners outlive this call.
  const auto plan = std::make_shared<Plan>(planner().plan(request.targets));
  const auto installed = std::make_shared<std::set<std::string>>();
  for (const Package& package : plan->packages()) apply_readers(package.name);

  events.listen(event_log(store_.run_folder()));
  events.listen([store = store_, plan, installed](const Event& event) {
    if (const auto* done = event.as<event::Installed>()) installed->insert(done->prefix);
    const auto* started = event.as<event::PhaseStarted>();
    const Package* package = started != nullptr && started->phase == "fetch" ? plan->find(started->package) : nullptr;
    if (package != nullptr) save_source_listing(store, *package);
  });
  events.emit(event::RunStarted{plan->targets, store_.root(), settings_.jobs});
  for (const auto& text : plan->warnings) events.emit(event::Note{"", "", true, text});
  const auto builds = [&](store::Standing standing) {
    std::vector<store::Build> all;
    for (const Package& package : plan->packages()) {
      if (request.keep_targets && installed->contains(store_.root() / plan->directory(package)))
        all.push_back({plan->directory(package), package.version, standing, settings_.presets});
    }
    return all;
  };
  try {
    const bool ok = run_around_releases(*plan, request, events);
    const bool is_trial = has_text(join(request.targets, " "), "@") || !settings_.source_overrides.empty();
    const store::Standing standing = !ok || later != nullptr ? store::Standing::kFailed
                                     : is_trial              ? store::Standing::kTrial
                                     : settings_.is_overridden || !settings_.presets.empty()
                                         ? store::Standing::kVariation
                                         : store::Standing::kOrdinary;
    if (request.keep_targets) store::record_builds(store_, builds(standing));
    if (later != nullptr) append(*later, builds(standing));
    if (const fs::path folder = store::module_folder(store_, plan->arch); folder != env::kModuleFolder)
      events.emit(event::Note{
          .text = fmt::format("the modules for {} are in {}", plan->arch, (store_.root() / folder).string())});
    events.emit(event::RunFinished{ok});
    return ok;
  } catch (...) {
    events.emit(event::RunFinished{false, os::interrupt_signal() != 0});
    throw;
  }
}

// The engine stops before it would replace a prefix of a release, and marks that as superseded.
bool Project::run_around_releases(Plan& plan, const engine::Request& request, EventStream& events) {
  for (;; plan = planner().plan(request.targets)) {
    try {
      return engine::run_plan(settings_, plan, planner().platform(), store_, request, events);
    } catch (const Error&) {
      const std::set<std::string> before = std::exchange(settings_.superseded, store::superseded_prefixes(store_));
      Strings names;
      for (const auto& directory : settings_.superseded) {
        if (!before.contains(directory)) add_unique(names, store::package_of(directory));
      }
      if (names.empty()) throw;
      events.emit(event::Note{
          .text = fmt::format("a release keeps the installed {}, so the new build gets another hash", some_of(names))});
    }
  }
}

Recipe Project::expand(const Plan& plan, const Package& package, const Variant& variant, const fs::path& work) {
  // The plain root in place of its padded alias keeps the text readable, and true to what is installed.
  const fs::path prefix = store_.root() / plan.directory(package);
  const fs::path tree = &variant == package.variants.data() ? prefix : variant_tree(prefix, variant.level);
  sandbox::Box box = planner().platform().box();
  const os::TempDir specs;
  if (package.sees_specs) {
    plan::SpecView::of(settings_, package).copy_to(specs.path());
    box.mounts.push_back({sandbox::Mount::Kind::kWritable, specs.path(), package.spec_folder});
  }
  for (const Package* dependency : plan.build_closure(package)) {
    const fs::path place = store_.root() / plan.directory(*dependency);
    if (!dependency->system && fs::exists(place)) box.mounts.push_back(sandbox::Mount::read_only(place));
  }
  const BuildPaths paths = builder::paths_below(work, store_.root(), tree);
  for (const Source& source : package.sources) {
    if (!source.local.empty())
      box.mounts.push_back({sandbox::Mount::Kind::kReadOnly, source.local, paths.sources / source.file_name});
  }
  trace::Shell shell(box);
  Recipe recipe = plan::make_recipe(settings_, plan, package, variant.level, paths, shell);
  recipe.install += std::exchange(recipe.clean_up, "");
  return recipe;
}

Manifest find_needed(const store::Store& store, const Manifest& manifest, const std::string& directory) {
  if (auto found = store.find(directory)) return std::move(*found);
  throw Error::failure(fmt::format("{} needs {}, which is gone from the root", manifest.name, directory))
      .hint(fmt::format("run 'bld build {}'", manifest.name));
}

std::vector<Manifest> with_dependencies(const store::Store& store, Manifest manifest) {
  std::vector<Manifest> all;
  for (const Dependency& dependency : manifest.dependencies) {
    if (!dependency.directory.empty()) all.push_back(find_needed(store, manifest, dependency.directory));
  }
  all.push_back(std::move(manifest));
  return all;
}

}  // namespace bld::app
