#include "change/trial.hpp"

#include <fmt/format.h>

#include "base/stamps.hpp"
#include "builder/sources.hpp"
#include "fetch/request.hpp"

namespace bld::change {
namespace {

// The peak of a small check varies by more than any sensible threshold.
constexpr std::uint64_t kMemoryNoise = 10'000'000;

// For Touched::files.
std::string compare_files(const Manifest& before, const Manifest& after) {
  const auto content = [](const Artifact& artifact) { return artifact.lineage.content; };
  const auto is_unknown = [&](const Artifact& artifact) { return content(artifact).empty(); };
  if (std::ranges::any_of(before.variants, is_unknown) || std::ranges::any_of(after.variants, is_unknown)) return "";
  // The profile scripts and the toolfiles are made from the rest.
  const auto derived_from = [](const Manifest& manifest) {
    Strings facts{manifest.version, manifest.group, manifest.revision, join(manifest.levels(), " ")};
    Stamps hashes{{manifest.hash, ""}};
    for (const Dependency& dependency : manifest.dependencies) hashes[dependency.hash] = "";
    for (const Dependency& dependency : manifest.dependencies)
      facts.push_back(dependency.name + " " + dependency.version);
    for (const EnvStep& step : manifest.env) facts.push_back(join({step.verb, step.variable, step.value}, " "));
    for (const auto& [name, text] : manifest.toolfiles) append(facts, {name, text});
    return masked(join(facts, "\n"), hashes);
  };
  const bool same = std::ranges::equal(before.variants, after.variants, {}, content, content) &&
                    derived_from(before) == derived_from(after);
  return same ? "same" : "changed";
}

}  // namespace

Outcome Trial::run() {
  load_base();
  if (attempt("configuration", [&] { load_change(); }) && attempt("plan", [&] { plan_change(); })) {
    build_base();
    attempt("build", [&] { change_->build(built_names(), show_, known_); });
    judge();
  }
  return outcome_;
}

// The scratch folder's name would make one mistake look like two.
std::string Trial::in_own_words(std::string text) const {
  for (const char* side : {kBase, kChange})
    text = replace_all(text, checkouts_.in_copy(side, checkouts_.repository()).string() + "/", "");
  return text;
}

bool Trial::attempt(const std::string& phase, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    outcome_.failures.push_back({"", "", phase, in_own_words(error.render())});
    return false;
  }
}

std::unique_ptr<Side> Trial::make_side(config::Config settings) const {
  // gc keeps what was asked for by name, and nobody asked for these.
  engine::Request request{.keep_going = true, .no_cutoff = request_.no_cutoff, .keep_targets = false};
  if (request_.executor) request.executor = request_.executor(base_ ? base_->settings() : settings);
  return std::make_unique<Side>(std::move(settings), std::move(request));
}

void Trial::plan(Side& side) const {
  const Strings& chosen = request_.packages.empty() ? base_->settings().ci.packages : request_.packages;
  side.plan_all(chosen.empty() ? side.project().planner().spec_names() : chosen);
}

void Trial::load_base() {
  config::Config settings = settings_of_side(checkouts_, kBase, options_);
  // They are a part of the change.
  settings.source_overrides.clear();
  if (fs::path& over = settings.ci.over; !over.empty())
    add_unique(settings.upstreams, over = config::checked_upstream(checkouts_.real(kBase, over), "/"));
  base_ = make_side(std::move(settings));
  options_.presets_file = base_->settings().file;
}

void Trial::guard(Settings& settings) {
  const Settings& trusted = base_->settings();
  const auto registry = [](const std::string& image) {
    return image.starts_with("docker://") ? split(image, '/')[2] : "";
  };
  if (!registry(settings.image_source).empty() && registry(settings.image_source) != registry(trusted.image_source))
    throw Error::usage("a change under test may take an image only from the base's registry");
  Strings places = trusted.caches;
  places.push_back(os::get_env("PIP_INDEX_URL"));
  if (os::find_program("apt-get")) {
    for (const fetch::AptRepository& repository : fetch::machine_repositories()) places.push_back(repository.uri);
  }
  for (const Mirror& mirror : trusted.mirrors) append(places, mirror.replacements);
  settings.guard = guard_.emplace(places).url();
  for (const Package& package : base_->plan().packages()) {
    for (const Source* source : builder::remote_sources(package)) {
      settings.unguarded_sources.push_back(source->url);
      for (const Alternate& other : source->alternates) settings.unguarded_sources.push_back(other.url);
    }
  }
}

// Where results go, whom to trust and how to judge are not for the change to say.
void Trial::load_change() {
  config::Config settings = settings_of_side(checkouts_, kChange, options_);
  const config::Config& trusted = base_->settings();
  settings.root = trusted.root;
  settings.upstreams = trusted.upstreams;
  settings.caches = trusted.caches;
  settings.trust = trusted.trust;
  settings.ci = trusted.ci;
  settings.network_builds = request_.allow_network;
  settings.guarded_builds = trusted.ci.network;
  change_ = make_side(std::move(settings));
}

void Trial::plan_change() {
  plan(*base_);
  config::Config settings = change_->settings();
  if (request_.public_sources) {
    guard(settings);
    change_ = make_side(settings);
  }
  plan(*change_);
  base_->build(readers_of_edited_specs(*base_, *change_), show_, known_);
  settings.extra_inputs = unhashed_changes(*base_, *change_);
  if (!settings.extra_inputs.empty()) {
    change_ = make_side(settings);
    plan(*change_);
  }
  outcome_.arch = change_->plan().arch;
  for (const auto& [name, error] : change_->errors()) {
    const auto old = base_->errors().find(name);
    const bool known = old != base_->errors().end() && in_own_words(old->second) == in_own_words(error);
    // A package that was asked for by name has to be tested, and so has each preset.
    const bool is_required = !request_.packages.empty() || !base_->settings().ci.packages.empty() ||
                             (!options_.presets.empty() && change_->plan().packages().empty());
    if (known && !is_required) {
      outcome_.notes.push_back(fmt::format("{} cannot be planned on either side: {}", name, trim(in_own_words(error))));
    } else {
      outcome_.failures.push_back({name, "", "plan", in_own_words(error)});
    }
  }
  for (const auto& [name, sources] : settings.source_overrides) {
    for (const auto& source : sources)
      outcome_.notes.push_back(fmt::format("{} is built from {}.", name, source.second.string()));
    if (change_->plan().find(name) == nullptr && outcome_.passed())
      outcome_.failures.push_back({name, "", "plan", "its source is given, and no package under test needs it"});
  }
  outcome_.packages = find_touched(*base_, *change_);
}

Strings Trial::built_names() const {
  Strings names;
  for (const Touched& package : outcome_.packages) {
    if (package.kind != "removed") names.push_back(package.name);
  }
  return names;
}

// With the untouched dependencies of the change: those may use the network, and only here.
void Trial::build_base() {
  const Strings touched = built_names();
  Strings targets;
  for (const auto& name : touched) {
    const Package& package = change_->plan().at(name);
    std::vector<const Package*> wanted = change_->plan().build_closure(package);
    wanted.push_back(&package);
    for (const Package* next : wanted) {
      const Package* old = base_->plan().find(next->name);
      if (old != nullptr && !old->system) add_unique(targets, old->name);
    }
  }
  base_->build(targets, show_, known_);
  for (const Failure& failure : read_failures(base_->events())) {
    add_unique(
        outcome_.notes,
        fmt::format("The base fails too: {} in {}, so there is nothing to compare it with.",
                    trim(failure.package + " " + describe_place(failure.level, options_.presets)), failure.phase));
  }
  for (const auto& name : touched) {
    const Manifest* manifest = base_->installed(name);
    if (manifest == nullptr) continue;
    for (const Variant& variant : base_->plan().at(name).variants) {
      before_[{name, variant.level}] = read_traits(base_->store(), *manifest, manifest->artifact_for(variant.level));
    }
    results_before_[name] = base_results(*base_, *manifest, outcome_);
  }
}

void Trial::judge() {
  outcome_.jobs = read_jobs(change_->plan(), built_names(), change_->events());
  for (Failure& failure : read_failures(change_->events())) {
    failure.message = in_own_words(failure.message);
    outcome_.failures.push_back(std::move(failure));
  }
  for (Touched& package : outcome_.packages) {
    if (package.kind == "removed") continue;
    const std::string& name = package.name;
    append(outcome_.weakened, weakened_checks(*base_, *change_, name));
    const Manifest* manifest = change_->installed(name);
    if (manifest == nullptr && outcome_.passed())
      outcome_.failures.push_back({name, "", "build", "it is not installed"});
    if (manifest == nullptr) continue;
    if (const Manifest* before = base_->installed(name)) package.files = compare_files(*before, *manifest);
    compare_sides(*manifest);
    attempt("results", [&] { compare_results(results_before_[name], *change_, *manifest, outcome_); });
    if (request_.bench || base_->settings().ci.bench) compare_benchmarks(*base_, *change_, name, outcome_);
  }
}

void Trial::compare_sides(const Manifest& manifest) {
  for (const Variant& variant : change_->plan().at(manifest.name).variants) {
    const auto before = before_.find({manifest.name, variant.level});
    if (before == before_.end()) continue;
    const Traits after = read_traits(change_->store(), manifest, manifest.artifact_for(variant.level));
    append(outcome_.differences, compare_traits(manifest.name, variant.level, before->second, after));
    const std::uint64_t old_peak = before->second.memory;
    const int threshold = base_->settings().ci.memory_threshold;
    const std::uint64_t allowed = old_peak + std::max(kMemoryNoise, old_peak * static_cast<unsigned>(threshold) / 100);
    if (old_peak == 0 || after.memory <= allowed) continue;
    outcome_.failures.push_back({manifest.name, variant.level, "memory",
                                 fmt::format("the peak memory of %check went from {}, and the threshold is {}%",
                                             describe_growth(old_peak, after.memory), threshold)});
  }
}

}  // namespace bld::change
