#include "plan/planner.hpp"

#include "plan/draft.hpp"
#include "plan/graph.hpp"
#include "plan/identity.hpp"

namespace bld::plan {
namespace {

// The names in order, each once.
Strings parse_targets(const Strings& targets, Graph::Versions& versions) {
  Strings names;
  for (const auto& target : targets) {
    const size_t at = target.find('@');
    const std::string name = target.substr(0, at);
    rpmspec::check_path_word("package name", name);
    const auto [known, fresh] = versions.try_emplace(name);
    if (fresh) names.push_back(name);
    if (at == std::string::npos) continue;
    const std::string version = target.substr(at + 1);
    rpmspec::check_path_word("version", version);
    if (!known->second.empty() && known->second != version) {
      throw Error::usage("'{}' is asked for as {} and as {}", name, known->second, version)
          .hint("a plan holds one version of a package; build them one after the other");
    }
    known->second = version;
  }
  return names;
}

// A misspelt name would otherwise build the released source without a word.
void check_source_overrides(const Settings& settings, Graph& graph) {
  for (const auto& entry : settings.source_overrides) {
    const std::string& name = entry.first;
    if (settings.system.contains(name)) throw Error::usage("--source names '{}', which is a system package", name);
    if (!graph.is_known(name)) throw graph.unknown(name).note("--source names it");
  }
}

}  // namespace

struct Planner::Parts {
  SpecReader reader;
  Generators generators;

  Parts(const Settings& settings, platform::Platform& platform)
      : reader(settings, platform), generators(settings, reader.arch(), platform) {}
};

Planner::Planner(const Settings& settings) : settings_(settings), platform_(settings) {}
Planner::~Planner() = default;

Planner::Parts& Planner::parts() {
  if (!parts_) parts_ = std::make_unique<Parts>(settings_, platform_);
  return *parts_;
}

Plan Planner::plan(const Strings& targets) {
  Plan plan;
  Graph::Versions versions;
  plan.targets = parse_targets(targets, versions);
  plan.arch = parts().reader.arch();
  Graph graph(parts().reader, parts().generators);
  check_source_overrides(settings_, graph);
  graph.discover(plan.targets, versions);
  plan.host = platform_.host();
  plan.host_macros = parts().reader.asked_macros();
  plan.preamble = rpmspec::files_of(parts().reader.preamble());
  Identifier identifier(settings_, platform_, plan);
  const std::vector<Draft*> drafts = graph.ordered();
  plan.warnings = unread_defines(drafts, parts().reader);
  for (Draft* draft : drafts) {
    for (const std::string& key : draft->header.directives.gpus) {
      // A toolkit that a spec installs cannot be asked yet.
      const gpu::Kind& kind = *gpu::find_kind(key);
      if (plan.find(key) != nullptr && plan.at(key).system)
        check_against_toolkit(*draft, settings_, kind, platform_.toolkit(kind));
    }
    identifier.add(std::move(*draft));
    graph.adoption().check(plan.packages().back());
  }
  platform_.memo().save();
  return plan;
}

std::string Planner::evaluate(const std::string& text, const std::string& package) {
  const Plan planned = package.empty() ? Plan() : plan({package});
  trace::Shell shell(planning_box(platform_, settings_));
  return parts().reader.evaluate(text, planned, package.empty() ? nullptr : &planned.at(planned.targets[0]), shell);
}

Planner::Faults Planner::survey(const Strings& targets,
                                const std::function<void(const Draft&, const SpecReader&)>& visit) {
  Graph::Versions versions;
  const Strings names = targets.empty() ? spec_names() : parse_targets(targets, versions);
  Faults faults;
  Graph graph(parts().reader, parts().generators, &faults.errors);
  graph.discover(names, versions);
  for (const Draft* draft : graph.ordered()) {
    if (draft->text != nullptr && (targets.empty() || versions.contains(draft->package.name)))
      visit(*draft, parts().reader);
  }
  for (const auto& [name, entry] : settings_.packages) {
    if (targets.empty() && !graph.is_known(name))
      faults.unknown_packages.push_back(graph.unknown(name).at(entry.place));
  }
  return faults;
}

Strings Planner::spec_names() { return rpmspec::Tree(settings_.specs).spec_names(); }

}  // namespace bld::plan
