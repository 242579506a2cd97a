#pragma once

#include <functional>

#include "model/plan.hpp"
#include "store/current.hpp"

namespace bld::plan {

// Plans the packages that have no spec as the upstream roots have them. A package fixes the builds of all that it
// needs.
class Adoption {
 public:
  Adoption(const Settings& settings, std::string arch);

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

}  // namespace bld::plan
