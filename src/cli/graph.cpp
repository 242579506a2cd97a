#include "cli/command.hpp"
#include "plan/driver_macros.hpp"
#include "plan/spec_reader.hpp"

namespace bld::cli {
namespace {

struct GraphEdge {
  std::string to;
  std::string kind;  // "run", "build" or "companion"
  bool implicit = false;
};

std::vector<GraphEdge> edges_of(const Package& package) {
  std::vector<GraphEdge> edges;
  std::set<std::string_view> seen;
  const auto add = [&](const Strings& names, const char* kind, bool implicit) {
    for (const auto& name : names) {
      if (seen.insert(name).second) edges.push_back({name, kind, implicit});
    }
  };
  add(package.run_requires, "run", false);
  add(package.implicit_requires, "run", true);
  add(package.build_requires, "build", false);
  add(package.implicit_build_requires, "build", true);
  add(package.companions, "companion", false);
  return edges;
}

// Nearly every package needs the compiler, so a picture shows that only for the packages asked for.
std::vector<GraphEdge> drawn_edges(const Plan& plan, const Package& package) {
  std::vector<GraphEdge> edges = edges_of(package);
  if (contains(plan.targets, package.name)) return edges;
  std::erase_if(edges, [](const GraphEdge& edge) { return edge.implicit && edge.to == plan::kCompilerName; });
  return edges;
}

std::string graph_as_tree(const Plan& plan, bool upward) {
  std::map<std::string, std::vector<GraphEdge>> edges;
  for (const Package& package : plan.packages()) {
    for (const GraphEdge& edge : upward ? edges_of(package) : drawn_edges(plan, package))
      edges[upward ? edge.to : package.name].push_back({upward ? package.name : edge.to, edge.kind});
  }
  std::string text;
  std::set<std::string> shown;
  std::vector<std::pair<GraphEdge, size_t>> open;
  for (auto name = plan.targets.rbegin(); name != plan.targets.rend(); ++name) open.push_back({{*name, "run"}, 0});
  while (!open.empty()) {
    const auto [edge, depth] = open.back();
    open.pop_back();
    const Package& package = plan.at(edge.to);
    const std::vector<GraphEdge>& below = edges[package.name];
    const bool fresh = shown.insert(package.name).second;
    Strings marks;
    if (edge.kind != "run") marks.push_back(edge.kind);
    if (package.system) marks.emplace_back("system");
    if (!fresh && !below.empty()) marks.emplace_back("see above");
    text += fmt::format("{}{} {}{}\n", std::string(2 * depth, ' '), package.name, package.version,
                        marks.empty() ? "" : " (" + join(marks, ", ") + ")");
    for (auto next = below.rbegin(); fresh && next != below.rend(); ++next) open.emplace_back(*next, depth + 1);
  }
  return text;
}

std::string graph_as_dot(const Plan& plan) {
  const auto escaped = [](const std::string& text) {
    return replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"");
  };
  std::string text = "digraph bld {\n  rankdir=LR;\n  node [shape=box];\n";
  for (const Package& package : plan.packages()) {
    text += fmt::format("  \"{0}\" [label=\"{0}\\n{1}\"{2}];\n", escaped(package.name), escaped(package.version),
                        package.system ? ", style=filled" : "");
    for (const GraphEdge& edge : drawn_edges(plan, package)) {
      const char* style = edge.kind == "run" ? "" : edge.kind == "build" ? " [style=dashed]" : " [style=dotted]";
      text += fmt::format("  \"{}\" -> \"{}\"{};\n", escaped(package.name), escaped(edge.to), style);
    }
  }
  return text + "}\n";
}

Json graph_as_json(const Plan& plan) {
  Json packages = Json::array();
  Json edges = Json::array();
  for (const Package& package : plan.packages()) {
    packages.push_back({{"name", package.name}, {"version", package.version}, {"system", package.system.has_value()}});
    for (const GraphEdge& edge : edges_of(package)) {
      edges.push_back({{"from", package.name}, {"to", edge.to}, {"kind", edge.kind}, {"implicit", edge.implicit}});
    }
  }
  return {{"packages", std::move(packages)}, {"edges", std::move(edges)}};
}

// Of all specs, those that lead to the targets, without their other dependencies.
Plan plan_of_dependents(plan::Planner& planner, const Strings& targets) {
  std::vector<Package> packages;
  const auto faults =
      planner.survey({}, [&](const plan::Draft& draft, const plan::SpecReader&) { packages.push_back(draft.package); });
  if (!faults.errors.empty()) fmt::print(stderr, "warning: specs with mistakes are left out; 'bld lint' shows them\n");
  Plan plan;
  for (const auto& target : targets) {
    const std::string& name = plan.targets.emplace_back(split(target, '@').front());
    if (std::ranges::count(packages, name, &Package::name) > 0) continue;
    Package system = planner.plan({target}).at(name);
    packages.insert(packages.begin(), std::move(system));
  }
  for (Package& package : packages) {
    for (Strings* names : {&package.run_requires, &package.implicit_requires, &package.build_requires,
                           &package.implicit_build_requires, &package.companions})
      std::erase_if(*names, [&](const std::string& name) { return plan.find(name) == nullptr; });
    if (contains(plan.targets, package.name) || !edges_of(package).empty()) plan.add(std::move(package));
  }
  return plan;
}

int show_graph(Cli& cli) {
  if (cli.has("--dot") && cli.json()) throw Error::usage("--dot and --json exclude each other");
  plan::Planner& planner = cli.project().planner();
  const bool upward = cli.has("--dependents");
  const Plan plan = upward ? plan_of_dependents(planner, cli.list("packages")) : planner.plan(cli.list("packages"));
  cli.answer(graph_as_json(plan), cli.has("--dot") ? graph_as_dot(plan) : graph_as_tree(plan, upward));
  return 0;
}

const Registered kGraph("graph", "Show what packages need", "bld graph ucx --dot > ucx.dot", show_graph,
                        {arg::words("packages", "PKG or PKG@VERSION"),
                         arg::flag("--dependents", "Show the specs that need them instead"),
                         arg::flag("--dot", "Print it for Graphviz")});

}  // namespace
}  // namespace bld::cli
