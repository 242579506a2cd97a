#pragma once

#include <functional>

#include "model/plan.hpp"
#include "plan/generators.hpp"
#include "plan/spec_reader.hpp"
#include "store/current.hpp"

namespace bld::plan {

// Plans the packages that have no spec as the upstream roots have them. A package fixes the builds of all that it
// needs.
class Adoption {
 public:
  Adoption(const Settings& settings, std::string arch) : settings_(settings), arch_(std::move(arch)) {}

  // Those with the most dependencies first, so that the others can follow their choice.
  void choose(const Strings& names, const std::function<std::string(const std::string&)>& version_of);
  // Nothing if none was chosen. A system package of a chosen one is as its manifest has it.
  std::optional<Package> package(const std::string& name) const;
  // Throws if a spec gives another build than a chosen package needs.
  void check(const Package& planned) const;

 private:
  std::vector<Manifest> candidates(const std::string& name, const std::string& version) const;

  const Settings& settings_;
  std::string arch_;
  std::map<std::string, Manifest> chosen_;
  std::map<std::string, std::pair<Dependency, std::string>> needed_;  // with the name of a package that needs it
};

// The drafts of some packages and of all that they need.
class Graph {
 public:
  using Versions = std::map<std::string, std::string>;

  // With `problems`, errors go there and the work goes on, and the host is not asked for system packages.
  Graph(SpecReader& reader, Generators& generators, std::vector<Error>* problems = nullptr);

  // An empty or absent version is the spec's own.
  void discover(const Strings& targets, const Versions& versions);
  // Dependencies first. A package whose spec could not be read is left out.
  std::vector<Draft*> ordered();
  // Whether a spec, a generator or `system` offers the package.
  bool is_known(const std::string& name);
  Error unknown(const std::string& name);
  const Adoption& adoption() const { return adoption_; }

 private:
  enum class State { kRead, kOnPath, kPlaced };
  struct Vertex {
    Draft draft;
    const Draft* wanted_by = nullptr;
    State state = State::kRead;
  };
  struct Step {
    Vertex* vertex;
    Strings dependencies;
    size_t next = 0;
  };

  void read_wave(const Strings& names, const Versions& versions);
  // False if there is no spec to read.
  bool read_spec(const std::string& name, const std::string& version, trace::Shell& shell);
  void add_system_package(const std::string& name, const std::string& version);
  SystemPackage probe_system(const std::string& name);
  bool is_of_the_host(const std::string& name) const;
  void free_the_compiler();
  void place(const std::string& root, std::vector<Draft*>& order);
  void guarded(const std::function<void()>& action);

  const Settings& settings_;
  SpecReader& reader_;
  Generators& generators_;
  std::vector<Error>* problems_;
  std::mutex problems_mutex_;
  ShellPool pool_;
  Adoption adoption_{settings_, reader_.arch()};
  std::unordered_map<std::string, Vertex> vertices_;
  Strings roots_;  // the targets, then the companions, which may need the package that names them
};

}  // namespace bld::plan
