#include "change/test_change.hpp"

#include "change/trial.hpp"

namespace bld::change {
namespace {

CiSettings ci_settings_of_base(const Checkouts& checkouts, const config::Options& options, const std::string& commit) {
  const auto in_copy = [&](const fs::path& folder) { return checkouts.real(kBase, folder) != folder; };
  try {
    const config::Config settings = settings_of_side(checkouts, kBase, options);
    if (in_copy(settings.file) || std::ranges::any_of(settings.specs, in_copy)) return settings.ci;
  } catch (const Error& error) {
    throw error.note("while loading a copy of the base, " + commit);
  }
  throw Error::usage("the base has no build.yaml, and no folder of specs lies in this repository")
      .hint("commit a build.yaml, or name the folder with --specs");
}

bool merge(const Checkouts& checkouts, Outcome& outcome) {
  Strings commits{outcome.head};
  append(commits, outcome.with);
  try {
    checkouts.make(kChange, outcome.base, commits);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::kUsage) throw;
    outcome.failures.push_back({"", "", "merge", error.render()});
  }
  return outcome.passed();
}

void add_part(Outcome& whole, Outcome part, const Strings& presets) {
  const auto add = [&](auto& all, auto& items) {
    for (auto& item : items) item.presets = presets;
    append(all, items);
  };
  add(whole.jobs, part.jobs);
  add(whole.failures, part.failures);
  add(whole.differences, part.differences);
  for (BenchRow& row : part.benchmarks) row.name = describe_place(row.name, presets);
  append(whole.benchmarks, part.benchmarks);
  for (const auto& note : part.notes) add_unique(whole.notes, note);
  for (const auto& item : part.weakened) add_unique(whole.weakened, item);
  if (whole.arch.empty()) whole.arch = part.arch;
  for (const Touched& package : part.packages) {
    const auto known = std::ranges::find(whole.packages, package.name, &Touched::name);
    if (known == whole.packages.end()) {
      whole.packages.push_back(package);
      continue;
    }
    for (const auto& cause : known->kind == package.kind ? package.causes : Strings()) add_unique(known->causes, cause);
    if (known->files != "changed" && package.files != "same") known->files = package.files;
  }
}

// As one run, in which each combination has packages of its own.
void add_events(std::vector<Event>& all, const std::vector<Event>& events, const Strings& presets) {
  int last = 0;
  for (const Event& event : all) last = std::max(last, event.id);
  const bool was_ok =
      all.empty() || all.back().as<event::RunFinished>() == nullptr || all.back().as<event::RunFinished>()->ok;
  for (Event event : events) {
    event.id += last;
    if (event.parent != 0) event.parent += last;
    if (!all.empty()) event.time = std::max(event.time, all.back().time);
    const auto rename = [&](auto& body) {
      if constexpr (requires { body.package; }) body.package = describe_place(body.package, presets);
    };
    std::visit(rename, event.body);
    if (auto* finished = std::get_if<event::RunFinished>(&event.body)) finished->ok = finished->ok && was_ok;
    all.push_back(std::move(event));
  }
}

}  // namespace

Outcome test_change(const config::Options& given, const Request& request,
                    const std::function<void(const Event&)>& show) {
  const Checkouts checkouts;
  Outcome outcome{checkouts.resolve(request.base, "--base"), checkouts.resolve(request.head, "--head")};
  for (const auto& ref : request.with) outcome.with.push_back(checkouts.resolve(ref, "--with"));
  if (request.head == "HEAD" && checkouts.has_uncommitted_changes()) {
    outcome.notes.emplace_back("The work tree has edits that are not committed. They were not tested.");
  }
  checkouts.make(kBase, outcome.base, {});
  config::Options options = given;
  options.config = find_config(checkouts, kBase, options);
  const CiSettings ci = ci_settings_of_base(checkouts, options, outcome.base);
  outcome.matrix = ci.matrix;
  clear_results(request);

  // Its packages are those that install.sh offers.
  std::unique_ptr<Trial> first;
  std::vector<Event> events;
  Failures known;
  for (const Strings& presets : merge(checkouts, outcome) ? ci.combinations : std::vector<Strings>()) {
    options.presets = given.presets;
    append(options.presets, presets);
    auto trial = std::make_unique<Trial>(checkouts, options, request, show, known);
    add_part(outcome, trial->run(), presets);
    if (trial->change() != nullptr) add_events(events, trial->change()->events(), presets);
    if (!first) first = std::move(trial);
  }
  publish(outcome, first ? first->change() : nullptr, events, request);
  return outcome;
}

}  // namespace bld::change
