#include "engine/downloads.hpp"

#include "engine/mixing.hpp"
#include "env/toolfiles.hpp"
#include "os/stopwatch.hpp"
#include "sched/graph.hpp"
#include "store/relocate.hpp"

namespace bld::engine {
namespace {

constexpr int kParallelRequests = 8;

}  // namespace

Downloads::Downloads(const Settings& settings, const Plan& plan, const store::Store& store, Witness& witness,
                     EventStream& events, Options options)
    : settings_(settings),
      plan_(plan),
      store_(store),
      witness_(witness),
      events_(events),
      options_(options),
      reader_(settings, [&events](const std::string& package, const std::string& level, const std::string& text) {
        events.emit(event::Note{package, level, true, text});
      }) {}

bool Downloads::may_ask(const Package& package, const Decision& decision) const {
  return (decision.has(Action::kBuild) || decision.has(Action::kDownload)) && !asked_.contains(package.name) &&
         !(options_.rebuild && contains(plan_.targets, package.name));
}

void Downloads::accept(const Package& package, const store::Entry& entry) const {
  if (entry.manifest.hash != package.hash || entry.manifest.directory() != plan_.directory(package)) {
    throw Error::failure("it is signed for another package");
  }
  if (const std::string reason = witness_.objection(entry.manifest, package); !reason.empty()) {
    throw Error::failure(reason);
  }
  if (const std::string reason = known_wrong_mixing(witness_.platform(), entry.manifest); !reason.empty())
    throw Error::failure(reason);
  store::check_move(entry.manifest, entry.artifact(), store_.root(), options_.force_relocation);
}

void Downloads::ask(const Package& package, const Decision& decision) {
  std::vector<Wanted>& wanted = wanted_.at(package.name);
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (decision.variants[i].action == Action::kReuse) continue;
    reader_.find(wanted[i].search, [&](const store::Entry& entry) { accept(package, entry); });
    if (i == 0 && !wanted[i].search.hit) return;
  }
}

void Downloads::apply(const Package& package, Decision& decision) const {
  const auto found = wanted_.find(package.name);
  if (found == wanted_.end()) return;
  const Artifact* baseline =
      decision.variants[0].action == Action::kReuse ? decision.installed->variants.data() : nullptr;
  for (size_t i = 0; i < decision.variants.size(); ++i) {
    if (decision.variants[i].action == Action::kReuse) continue;
    const Wanted& wanted = found->second[i];
    const cache::Search& search = wanted.search;
    if (i == 0 && search.hit) baseline = &search.hit->artifact();
    if (!search.hit || baseline == nullptr) {
      decision.variants[i] = {Action::kBuild, search.refusal.empty() ? wanted.reason : search.refusal};
    } else if (!are_same_archives(baseline->sources, search.hit->artifact().sources)) {
      decision.variants[i] = {Action::kBuild, "the cache has it from other archives than the baseline"};
    } else {
      decision.variants[i] = {Action::kDownload, "it is in the cache " + reader_.name(search)};
      append(decision.kept, search.hit->artifact().kept);
    }
  }
  decision.sum_up();
}

// Whether an entry without reads will do depends on its dependencies' entries, which were asked for at the same time.
void Downloads::review(Decisions& decisions) {
  for (const Package& package : plan_.packages()) {
    if (!wanted_.contains(package.name)) continue;
    for (Wanted& wanted : wanted_.at(package.name)) {
      cache::Search& search = wanted.search;
      if (!search.hit || search.hit->artifact().observed) continue;
      search.refusal = witness_.objection(search.hit->manifest, package);
      if (search.refusal.empty()) continue;
      search.hit.reset();
      apply(package, decisions.at(package.name));
    }
  }
}

void Downloads::look_up(Decisions& decisions) {
  for (bool asking = reader_.has_caches(); asking;) {
    // Hoping for a hit leaves out the build dependencies, until a miss calls for them.
    for (const Package& package : plan_.packages()) {
      if (Decision& decision = decisions.at(package.name); may_ask(package, decision))
        decision.action = Action::kDownload;
    }
    mark_needed(plan_, decisions);
    std::vector<sched::Task> tasks;
    for (const Package& package : plan_.packages()) {
      Decision& decision = decisions.at(package.name);
      if (!may_ask(package, decision)) continue;
      decision.sum_up();
      if (!decision.needed) continue;
      asked_.insert(package.name);
      std::vector<Wanted>& wanted = wanted_[package.name];
      for (size_t i = wanted.size(); i < package.variants.size(); ++i) {
        wanted.push_back(
            {{package.name, package.variants[i].level, package.variants[i].key}, decision.variants[i].reason});
      }
      tasks.push_back({[this, &package, &decision] {
        ask(package, decision);
        apply(package, decision);
        return true;
      }});
    }
    asking = !tasks.empty();
    sched::run_tasks(tasks, {kParallelRequests}, false);
    review(decisions);
  }
}

void Downloads::fetch(Decisions& decisions) {
  for (bool complete = false; !complete;) {
    look_up(decisions);
    std::vector<sched::Task> tasks;
    for (auto& [name, variants] : wanted_) {
      const Decision& decision = decisions.at(name);
      for (size_t i = 0; decision.needed && i < variants.size(); ++i) {
        if (decision.variants[i].action != Action::kDownload || variants[i].artifact) continue;
        const auto download = [this, &wanted = variants[i]] {
          cache::Search& search = wanted.search;
          const int id = events_.emit(event::PhaseStarted{search.package, search.level, "download"});
          const os::Stopwatch clock;
          wanted.artifact = reader_.download(search, *incoming_ / search.key, store_.root());
          events_.emit(event::PhaseFinished{wanted.artifact.has_value(), clock.seconds()}, id);
          return wanted.artifact.has_value();
        };
        tasks.push_back({download, {}, 0, static_cast<double>(variants[i].search.hit->size)});
      }
    }
    if (!tasks.empty() && !incoming_) incoming_.emplace(store_);
    complete = sched::run_tasks(tasks, {kParallelRequests}, true);
    // A later cache may have what was refused. A search goes on where it stopped.
    asked_.clear();
  }
}

const Manifest* Downloads::baseline(const Package& package, const Decision& decision) const {
  if (decision.variants[0].action != Action::kDownload) return nullptr;
  return &wanted_.at(package.name)[0].search.hit->manifest;
}

std::vector<Arrival> Downloads::take(const Package& package, Decision& decision) {
  std::vector<Arrival> arrivals;
  for (size_t i = 0; i < decision.variants.size(); ++i) {
    if (decision.variants[i].action != Action::kDownload) continue;
    const Wanted& wanted = wanted_.at(package.name)[i];
    if (!wanted.artifact) throw Error::failure("another run has just changed " + package.name).hint("run bld again");
    arrivals.push_back(Arrival::of(wanted.search.hit.value().manifest, *wanted.artifact));
    decision.variants[i].action = Action::kReuse;
  }
  decision.sum_up();
  return arrivals;
}

}  // namespace bld::engine
