#include "plan/graph.hpp"
#include <fmt/format.h>
#include <unordered_set>
#include "isa/level.hpp"

namespace bld::plan {
namespace {

// Puts the error at the line of `draft` that asks for `name`.
Error at_requirement(const Error& error, const Draft& draft, const std::string& name) {
  for (const auto* list : {&draft.header.run_requires, &draft.header.build_requires}) {
    if (const auto* wish = find_by(*list, name, &rpmspec::Requirement::name))
      return draft.text->locate(error, *wish->line, name);
  }
  for (const rpmspec::PlainDirective& directive : draft.text->directives) {
    if (contains(words(directive.text.argument, " \t,"), name)) return draft.text->locate(error, *directive.line, name);
  }
  return draft.text->locate(error, *draft.text->title);
}

bool comes_from_the_host(const std::string& name) { return name == kCompilerName || gpu::find_kind(name) != nullptr; }

// For a name such as zlib_haswell, which is a package of its own to cmsBuild.
std::string variant_hint(const std::string& name, const Strings& known) {
  const size_t cut = name.rfind('_');
  if (cut == std::string::npos || !contains(known, name.substr(0, cut))) return "";
  const std::string level = name.substr(cut + 1);
  if (std::ranges::none_of(kLevels, [&](const Level& other) { return other.name == level; })) return "";
  return fmt::format(
      "for {0} with a variant for {1}, set 'vectorize: true' under 'packages' in build.yaml; a generator makes "
      "packages of this name after --define package_vectorization={1}",
      name.substr(0, cut), level);
}

}  // namespace

Graph::Graph(SpecReader& reader, Generators& generators, std::vector<Error>* problems)
    : settings_(reader.settings()),
      reader_(reader),
      generators_(generators),
      problems_(problems),
      pool_(planning_box(reader.platform(), settings_), settings_.jobs, settings_.libexec / "bld-shim") {}

bool Graph::is_of_the_host(const std::string& name) const {
  return settings_.system.contains(name) || comes_from_the_host(name);
}

void Graph::guarded(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (problems_ == nullptr || error.kind() != Error::Kind::kUsage) throw;
    const std::lock_guard lock(problems_mutex_);
    problems_->push_back(error);
  }
}

// In waves, so that the specs of one can be generated and read side by side.
void Graph::discover(const Strings& targets, const Versions& versions) {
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
    read_wave(names, versions);
    for (const auto& name : names) {
      const Draft& draft = vertices_.at(name).draft;
      for (const auto& next : draft.package.direct_dependencies()) want(next, &draft);
      for (const auto& next : draft.package.companions) want(next, &draft);
      append(roots_, draft.package.companions);
    }
  }
  free_the_compiler();
}

void Graph::read_wave(const Strings& names, const Versions& versions) {
  const auto version_of = [&](const std::string& name) {
    if (versions.contains(name) && !versions.at(name).empty()) return versions.at(name);
    return settings_.choices.contains(name) ? settings_.choices.at(name).version : "";
  };
  // Returns those without a spec.
  const auto read_all = [&](const Strings& some) {
    Strings missing(some.size());
    pool_.run(some.size(), [&](size_t index, trace::Shell& shell) {
      guarded([&] {
        if (!read_spec(some[index], version_of(some[index]), shell)) missing[index] = some[index];
      });
    });
    std::erase(missing, "");
    return missing;
  };
  Strings without_file = read_all(names);
  const Strings to_generate = without(without_file, [&](const auto& name) { return is_of_the_host(name); });
  guarded([&] {
    for (GeneratedSpec& spec : generators_.make(to_generate)) {
      if (const auto& error = spec.error) {
        std::erase(without_file, spec.name);
        guarded([&] { throw Error(*error); });
      } else {
        reader_.add(std::move(spec));
      }
    }
  });
  const Strings without_spec = read_all(without_file);
  const Strings unlisted = without(without_spec, [&](const auto& name) { return settings_.system.contains(name); });
  guarded([&] { adoption_.choose(unlisted, version_of); });
  for (const auto& name : without_spec) {
    std::optional<Package> adopted = contains(unlisted, name) ? adoption_.package(name) : std::nullopt;
    if (adopted && !(adopted->system && comes_from_the_host(name))) {
      vertices_.at(name).draft.package = std::move(*adopted);
    } else {
      guarded([&] { add_system_package(name, version_of(name)); });
    }
  }
}

bool Graph::read_spec(const std::string& name, const std::string& version, trace::Shell& shell) {
  const rpmspec::SpecText* text = settings_.system.contains(name) ? nullptr : reader_.find(name);
  if (text == nullptr) return false;
  Draft& draft = vertices_.at(name).draft = reader_.read(*text, version, shell);
  Package& package = draft.package;
  append(package.implicit_requires, draft.header.directives.gpus);
  std::erase_if(package.implicit_requires,
                [&](const std::string& other) { return other == name || contains(package.run_requires, other); });
  return true;
}

void Graph::add_system_package(const std::string& name, const std::string& version) {
  Vertex& vertex = vertices_.at(name);
  try {
    if (!is_of_the_host(name)) throw unknown(name);
    const SystemPackage system = problems_ != nullptr ? SystemPackage() : probe_system(name);
    if (!version.empty() && version != system.version) {
      throw Error::usage("'{}' is a system package, and the host has version {}", name, system.version);
    }
    vertex.draft.package = {.name = name, .group = "system", .version = system.version, .system = system};
  } catch (const Error& error) {
    if (vertex.wanted_by == nullptr) throw;
    if (error.place().file.empty()) throw at_requirement(error, *vertex.wanted_by, name);
    throw error.note(fmt::format("'{}' needs it", vertex.wanted_by->package.name));
  }
}

SystemPackage Graph::probe_system(const std::string& name) {
  const auto entry = settings_.system.find(name);
  if (entry != settings_.system.end()) return reader_.platform().system(name, entry->second);
  const gpu::Kind* kind = gpu::find_kind(name);
  return reader_.platform().system(
      name, {.hint = kind != nullptr ? platform::Toolkit::hint(*kind) : "install gcc, or add a spec for it"});
}

bool Graph::is_known(const std::string& name) {
  return is_of_the_host(name) || reader_.tree().find_spec(name) || contains(generators_.names(), name);
}

Error Graph::unknown(const std::string& name) {
  const Strings known = concat(reader_.tree().spec_names(), generators_.names(), keys_of(settings_.system));
  const Strings folders(settings_.specs.begin(), settings_.specs.end());
  const std::string variant = variant_hint(name, known);
  const std::string nearest = variant.empty() ? did_you_mean(name, known) : variant;
  const std::string otherwise = fmt::format(
      "write {}.spec, name its folder with --specs, or list it under 'system' in build.yaml if the host provides it",
      name);
  const Error error = Error::usage("unknown package '{}'", name)
                          .note(folders.empty() ? "there are no spec folders" : "searched " + join(folders, ", "))
                          .hint(nearest.empty() ? otherwise : nearest);
  const bool misnamed = os::is_present("build.yml") && (settings_.file.empty() || settings_.installed);
  return misnamed ? error.note("build.yml was not read: the name is build.yaml") : error;
}

// What the compiler's own spec needs is built with the host's compiler.
void Graph::free_the_compiler() {
  if (!vertices_.contains(kCompilerName)) return;
  std::unordered_set<std::string> seen{kCompilerName};
  for (Strings pending{kCompilerName}; !pending.empty();) {
    Package& package = vertices_.at(pending.back()).draft.package;
    pending.pop_back();
    std::erase(package.implicit_requires, kCompilerName);
    for (const auto& name : package.direct_dependencies()) {
      if (seen.insert(name).second) pending.push_back(name);
    }
  }
}

std::vector<Draft*> Graph::ordered() {
  std::vector<Draft*> order;
  for (const auto& name : roots_) place(name, order);
  return order;
}

// Depth first, on a stack of our own: a chain may be thousands of packages long.
void Graph::place(const std::string& root, std::vector<Draft*>& order) {
  std::vector<Step> path;
  const auto refuse_cycle = [&](const std::string& name) {
    Strings chain;
    for (const Step& step : path) {
      const std::string& link = step.vertex->draft.package.name;
      if (link == name || !chain.empty()) chain.push_back(link);
    }
    chain.push_back(name);
    throw at_requirement(Error::usage("the dependencies form a cycle: " + join(chain, " -> ")),
                         path.back().vertex->draft, name);
  };
  const auto enter = [&](const std::string& name) {
    Vertex& vertex = vertices_.at(name);
    if (vertex.state == State::kOnPath) guarded([&] { refuse_cycle(name); });
    if (vertex.state != State::kRead || vertex.draft.package.name.empty()) return;
    vertex.state = State::kOnPath;
    path.push_back({&vertex, vertex.draft.package.direct_dependencies()});
  };
  enter(root);
  while (!path.empty()) {
    Step& step = path.back();
    if (step.next < step.dependencies.size()) {
      enter(std::string(step.dependencies[step.next++]));
      continue;
    }
    step.vertex->state = State::kPlaced;
    order.push_back(&step.vertex->draft);
    path.pop_back();
  }
}

}  // namespace bld::plan
