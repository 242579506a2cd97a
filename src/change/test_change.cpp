#include "change/test_change.hpp"

#include <fmt/format.h>

#include "change/benchmarks.hpp"
#include "change/jobs.hpp"
#include "change/publish.hpp"
#include "change/touched.hpp"
#include "change/traits.hpp"
#include "change/unhashed.hpp"

namespace bld::change {
namespace {

constexpr const char* kBase = "base";
constexpr const char* kChange = "change";
// The peak of a small check varies by more than any sensible threshold.
constexpr std::uint64_t kMemoryNoise = 10'000'000;

class ChangeTest {
 public:
  ChangeTest(config::Options options, const Request& request, const std::function<void(const Event&)>& show)
      : options_(std::move(options)), request_(request), show_(show) {}

  Outcome run() {
    outcome_.base = checkouts_.resolve(request_.base, "--base");
    outcome_.head = checkouts_.resolve(request_.head, "--head");
    for (const auto& ref : request_.with) outcome_.with.push_back(checkouts_.resolve(ref, "--with"));
    if (request_.head == "HEAD" && checkouts_.has_uncommitted_changes()) {
      outcome_.notes.emplace_back("The work tree has edits that are not committed. They were not tested.");
    }
    load_base();
    clear_results(request_);
    if (merge() && attempt("configuration", [&] { load_change(); }) && attempt("plan", [&] { plan_both(); })) {
      build_base();
      attempt("build", [&] { change_->build(built_names(), show_); });
      judge();
    }
    publish(outcome_, change_ ? &*change_ : nullptr, request_);
    return outcome_;
  }

 private:
  // The scratch folder's name would make one mistake look like two.
  std::string in_own_words(const std::string& text) const {
    std::string result = text;
    for (const char* side : {kBase, kChange}) {
      result = replace_all(result, checkouts_.in_copy(side, checkouts_.repository()).string() + "/", "");
    }
    return result;
  }

  bool attempt(const std::string& phase, const std::function<void()>& work) {
    try {
      work();
      return true;
    } catch (const Error& error) {
      outcome_.failures.push_back({"", "", phase, in_own_words(error.render())});
      return false;
    }
  }

  void load_base() {
    checkouts_.make(kBase, outcome_.base, {});
    options_.config = find_config(checkouts_, kBase, options_);
    try {
      base_.emplace(settings_of_side(checkouts_, kBase, options_));
    } catch (const Error& error) {
      throw error.note("while loading a copy of the base, " + outcome_.base);
    }
    const auto in_copy = [&](const fs::path& folder) { return checkouts_.real(kBase, folder) != folder; };
    const Settings& settings = base_->settings();
    if (in_copy(settings.file) || std::ranges::any_of(settings.specs, in_copy)) return;
    throw Error::usage("the base has no build.yaml, and no folder of specs lies in this repository")
        .hint("commit a build.yaml, or name the folder with --specs");
  }

  bool merge() {
    Strings commits{outcome_.head};
    append(commits, outcome_.with);
    try {
      checkouts_.make(kChange, outcome_.base, commits);
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::kUsage) throw;
      outcome_.failures.push_back({"", "", "merge", error.render()});
    }
    return outcome_.passed();
  }

  // Where results go, whom to trust and how to judge are not for the change to say.
  void load_change() {
    Settings settings = settings_of_side(checkouts_, kChange, options_);
    const Settings& trusted = base_->settings();
    settings.root = trusted.root;
    settings.upstreams = trusted.upstreams;
    settings.caches = trusted.caches;
    settings.trust = trusted.trust;
    settings.ci = trusted.ci;
    settings.network_builds = request_.allow_network;
    change_.emplace(std::move(settings));
  }

  void plan_both() {
    const Strings& chosen = request_.packages.empty() ? base_->settings().ci.packages : request_.packages;
    const auto plan = [&](Side& side) {
      side.plan_all(chosen.empty() ? side.project().planner().spec_names() : chosen);
    };
    plan(*base_);
    plan(*change_);
    base_->build(readers_of_edited_specs(*base_, *change_), show_);
    if (auto inputs = unhashed_changes(*base_, *change_); !inputs.empty()) {
      Settings settings = change_->settings();
      settings.extra_inputs = std::move(inputs);
      plan(change_.emplace(std::move(settings)));
    }
    outcome_.arch = change_->plan().arch;
    for (const auto& [name, error] : change_->errors()) {
      const auto old = base_->errors().find(name);
      const bool known = old != base_->errors().end() && in_own_words(old->second) == in_own_words(error);
      // A package that was asked for by name has to be tested.
      if (known && chosen.empty()) {
        outcome_.notes.push_back(
            fmt::format("{} cannot be planned on either side: {}", name, trim(in_own_words(error))));
      } else {
        outcome_.failures.push_back({name, "", "plan", in_own_words(error)});
      }
    }
    outcome_.packages = find_touched(*base_, *change_);
  }

  Strings built_names() const {
    Strings names;
    for (const Touched& package : outcome_.packages) {
      if (package.kind != "removed") names.push_back(package.name);
    }
    return names;
  }

  // With the untouched dependencies of the change: those may use the network, and only here.
  void build_base() {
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
    base_->build(targets, show_);
    for (const Failure& failure : read_failures(base_->events())) {
      add_unique(outcome_.notes, fmt::format("The base fails too: {} in {}, so there is nothing to compare it with.",
                                             trim(failure.package + " " + failure.level), failure.phase));
    }
    for (const auto& name : touched) {
      const Manifest* manifest = base_->installed(name);
      for (const Variant& variant : manifest != nullptr ? base_->plan().at(name).variants : std::vector<Variant>{}) {
        before_[{name, variant.level}] = read_traits(base_->store(), *manifest, manifest->artifact_for(variant.level));
      }
    }
  }

  void judge() {
    outcome_.jobs = read_jobs(change_->plan(), built_names(), change_->events());
    for (Failure& failure : read_failures(change_->events())) {
      failure.message = in_own_words(failure.message);
      outcome_.failures.push_back(std::move(failure));
    }
    for (const auto& name : built_names()) {
      const Manifest* manifest = change_->installed(name);
      if (manifest == nullptr && outcome_.passed())
        outcome_.failures.push_back({name, "", "build", "it is not installed"});
      if (manifest != nullptr) compare_sides(*manifest);
      if (request_.bench || base_->settings().ci.bench) compare_benchmarks(*base_, *change_, name, outcome_);
    }
  }

  void compare_sides(const Manifest& manifest) {
    for (const Variant& variant : change_->plan().at(manifest.name).variants) {
      const auto before = before_.find({manifest.name, variant.level});
      if (before == before_.end()) continue;
      const Traits after = read_traits(change_->store(), manifest, manifest.artifact_for(variant.level));
      append(outcome_.differences, compare_traits(manifest.name, variant.level, before->second, after));
      const std::uint64_t old_peak = before->second.memory;
      const int threshold = base_->settings().ci.memory_threshold;
      const std::uint64_t allowed =
          old_peak + std::max(kMemoryNoise, old_peak * static_cast<unsigned>(threshold) / 100);
      if (old_peak == 0 || after.memory <= allowed) continue;
      outcome_.failures.push_back({manifest.name, variant.level, "memory",
                                   fmt::format("the peak memory of %check went from {}, and the threshold is {}%",
                                               describe_growth(old_peak, after.memory), threshold)});
    }
  }

  config::Options options_;
  const Request& request_;
  const std::function<void(const Event&)>& show_;
  Checkouts checkouts_;
  std::optional<Side> base_;
  std::optional<Side> change_;
  std::map<std::pair<std::string, std::string>, Traits> before_;
  Outcome outcome_;
};

}  // namespace

Outcome test_change(const config::Options& options, const Request& request,
                    const std::function<void(const Event&)>& show) {
  return ChangeTest(options, request, show).run();
}

}  // namespace bld::change
