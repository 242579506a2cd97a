#include "plan/graph.hpp"

#include <fmt/core.h>

#include <unordered_set>

#include "plan/identity.hpp"

namespace bld::plan {
namespace {

// Puts the error at the line of `draft` that asks for `name`.
Error at_requirement(const Error& error, const Draft& draft, const std::string& name) {
  for (const auto* list : {&draft.header.run_requires, &draft.header.build_requires}) {
    for (const spec::Requirement& requirement : *list) {
      if (requirement.name == name) return draft.text->locate(error, *requirement.line, name);
    }
  }
  for (const spec::PlainDirective& directive : draft.text->directives) {
    if (contains(words(directive.text.argument, " \t,"), name)) return draft.text->locate(error, *directive.line, name);
  }
  return draft.text->locate(error, *draft.text->title);
}

class Graph {
 public:
  Graph(const Settings& settings, HostProbe& probe, SpecReader& reader,
        const std::map<std::string, std::string>& versions)
      : settings_(settings), probe_(probe), reader_(reader), versions_(versions), shell_(planning_box(settings)) {}

  Plan make(const Strings& targets) {
    discover(targets);
    check_overrides();
    free_the_compiler();
    Plan plan;
    plan.arch = reader_.arch();
    plan.targets = targets;
    Identifier identifier(settings_, probe_.host(), plan);
    for (const auto& name : roots_) place(name, identifier);
    check_cuda(plan);
    return plan;
  }

 private:
  enum class State { kRead, kOnPath, kPlaced };
  struct Vertex {
    Draft draft;
    const Draft* wanted_by = nullptr;
    State state = State::kRead;
  };

  void discover(const Strings& targets) {
    roots_ = targets;
    Strings wave;
    const auto want = [&](const std::string& name, const Draft* by) {
      const auto [entry, fresh] = vertices_.try_emplace(name);
      if (!fresh) return;
      entry->second.wanted_by = by;
      wave.push_back(name);
    };
    for (const auto& name : targets) want(name, nullptr);
    while (!wave.empty()) {
      const Strings names = std::exchange(wave, {});
      for (const auto& name : names) read(name, vertices_.at(name));
      for (const auto& name : names) {
        const Draft& draft = vertices_.at(name).draft;
        for (const auto& next : direct_dependencies(draft.package)) want(next, &draft);
        for (const auto& next : draft.package.companions) want(next, &draft);
        append(roots_, draft.package.companions);
      }
    }
  }

  void read(const std::string& name, Vertex& vertex) {
    const auto asked = versions_.find(name);
    const std::string version = asked == versions_.end() ? "" : asked->second;
    const spec::SpecText* text = settings_.system.contains(name) ? nullptr : reader_.find(name);
    if (text != nullptr) {
      vertex.draft = reader_.read(*text, version, shell_);
      Package& package = vertex.draft.package;
      if (vertex.draft.header.directives.cuda) package.implicit_requires.push_back(kCudaName);
      std::erase_if(package.implicit_requires,
                    [&](const std::string& other) { return other == name || contains(package.run_requires, other); });
      return;
    }
    try {
      const SystemPackage system = probe_system(name);
      if (!version.empty() && version != system.version) {
        throw Error::usage(fmt::format("'{}' is a system package, and the host has version {}", name, system.version));
      }
      vertex.draft.package = {.name = name, .group = "system", .version = system.version, .system = system};
    } catch (const Error& error) {
      if (vertex.wanted_by == nullptr) throw;
      if (error.place().file.empty()) throw at_requirement(error, *vertex.wanted_by, name);
      throw error.note(fmt::format("'{}' needs it", vertex.wanted_by->package.name));
    }
  }

  SystemPackage probe_system(const std::string& name) {
    if (const auto entry = settings_.system.find(name); entry != settings_.system.end()) {
      return probe_.system(name, entry->second);
    }
    if (name == kCompilerName) return probe_.system(name, {.hint = "install gcc, or add a spec for it"});
    if (name == kCudaName) {
      return probe_.system(name,
                           {.hint = "install the CUDA toolkit, and set CUDA_HOME to the folder that holds bin/nvcc"});
    }
    throw unknown(name);
  }

  Error unknown(const std::string& name) const {
    Strings known = reader_.tree().spec_names();
    for (const auto& entry : settings_.system) known.push_back(entry.first);
    const Strings folders(settings_.specs.begin(), settings_.specs.end());
    const std::string nearest = did_you_mean(name, known);
    return Error::usage(fmt::format("unknown package '{}'", name))
        .note(folders.empty() ? "there are no spec folders" : "searched " + join(folders, ", "))
        .hint(nearest.empty() ? fmt::format("write {}.spec, name its folder with --specs, or list it under 'system' in "
                                            "build.yaml if the host provides it",
                                            name)
                              : nearest);
  }

  // A misspelt name would otherwise build the released source without a word.
  void check_overrides() const {
    for (const auto& entry : settings_.source_overrides) {
      const std::string& name = entry.first;
      if (settings_.system.contains(name)) {
        throw Error::usage(fmt::format("--source names '{}', which is a system package", name));
      }
      if (!vertices_.contains(name) && reader_.find(name) == nullptr) throw unknown(name).note("--source names it");
    }
  }

  // What the compiler's own spec needs is built with the host's compiler.
  void free_the_compiler() {
    if (!vertices_.contains(kCompilerName)) return;
    std::unordered_set<std::string> seen{kCompilerName};
    for (Strings pending{kCompilerName}; !pending.empty();) {
      Package& package = vertices_.at(pending.back()).draft.package;
      pending.pop_back();
      std::erase(package.implicit_requires, kCompilerName);
      for (const auto& name : direct_dependencies(package)) {
        if (seen.insert(name).second) pending.push_back(name);
      }
    }
  }

  struct Step {
    Vertex* vertex;
    Strings dependencies;
    size_t next = 0;
  };

  // Depth first, on a stack of our own: a chain may be thousands of packages long.
  void place(const std::string& root, Identifier& identifier) {
    std::vector<Step> path;
    const auto enter = [&](const std::string& name) {
      Vertex& vertex = vertices_.at(name);
      if (vertex.state == State::kOnPath) throw cycle(path, name);
      if (vertex.state == State::kPlaced) return;
      vertex.state = State::kOnPath;
      path.push_back({&vertex, direct_dependencies(vertex.draft.package)});
    };
    enter(root);
    while (!path.empty()) {
      Step& step = path.back();
      if (step.next < step.dependencies.size()) {
        enter(std::string(step.dependencies[step.next++]));
        continue;
      }
      step.vertex->state = State::kPlaced;
      identifier.add(std::move(step.vertex->draft));
      path.pop_back();
    }
  }

  static Error cycle(const std::vector<Step>& path, const std::string& name) {
    Strings chain;
    for (const Step& step : path) {
      const std::string& link = step.vertex->draft.package.name;
      if (link == name || !chain.empty()) chain.push_back(link);
    }
    chain.push_back(name);
    return at_requirement(Error::usage("the dependencies form a cycle: " + join(chain, " -> ")),
                          path.back().vertex->draft, name);
  }

  // A toolkit that a spec installs cannot be asked yet.
  void check_cuda(const Plan& plan) {
    const Package* toolkit = plan.find(kCudaName);
    if (toolkit == nullptr || !toolkit->system) return;
    for (const Package& package : plan.packages()) probe_.check_cuda_archs(package.cuda_archs);
  }

  const Settings& settings_;
  HostProbe& probe_;
  SpecReader& reader_;
  const std::map<std::string, std::string>& versions_;
  sandbox::Shell shell_;
  std::unordered_map<std::string, Vertex> vertices_;
  Strings roots_;  // the targets, then the companions, which may need the package that names them
};

}  // namespace

Plan make_plan(const Settings& settings, HostProbe& probe, SpecReader& reader, const Strings& targets,
               const std::map<std::string, std::string>& versions) {
  return Graph(settings, probe, reader, versions).make(targets);
}

}  // namespace bld::plan
