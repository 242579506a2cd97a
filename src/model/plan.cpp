#include "model/plan.hpp"

#include <fmt/format.h>

#include <set>
#include <unordered_map>

namespace bld {
namespace {

class ClosureWalk {
 public:
  ClosureWalk(const Plan& plan, const Package& top, bool with_build) : plan_(plan) {
    visit_dependencies(top, with_build);
  }

  std::vector<const Package*> order;

 private:
  void visit_dependencies(const Package& package, bool with_build) {
    for (const auto& name : package.implicit_requires) visit(plan_.at(name), false);
    for (const auto& name : package.run_requires) visit(plan_.at(name), false);
    if (!with_build) return;
    for (const auto& name : package.implicit_build_requires) visit(plan_.at(name), true);
    for (const auto& name : package.build_requires) visit(plan_.at(name), true);
  }
  void visit(const Package& package, bool with_build) {
    const auto [entry, first] = seen_with_build_.emplace(&package, with_build);
    if (!first && (entry->second || !with_build)) return;
    entry->second = with_build;
    visit_dependencies(package, with_build);
    if (first) order.push_back(&package);
  }

  const Plan& plan_;
  std::unordered_map<const Package*, bool> seen_with_build_;
};

}  // namespace

fs::path helper_for(const Machine& machine, const fs::path& native) {
  if (machine == kThisMachine) return native;
  fs::path other = native.parent_path() / machine.name / native.filename();
  if (fs::exists(other)) return other;
  throw Error::failure("this bld has no {} for {}", native.filename().string(), machine.name)
      .hint(fmt::format("copy it to {} from a bld of the same version for that machine; ./bootstrap makes all but the "
                        "installer if {}-g++ is in PATH",
                        other.parent_path().string(), machine.multiarch));
}

std::string Host::default_arch() const {
  return fmt::format("{}_{}_gcc{}", distribution, find_machine(machine)->in_arch, split(compiler.version, '.')[0]);
}

const Variant& Package::variant_for(std::string_view level) const {
  const Variant* own = find_by(variants, level, &Variant::level);
  return own != nullptr ? *own : variants.at(0);
}

Strings Package::direct_dependencies() const {
  Strings names;
  std::set<std::string_view> seen;
  for (const Strings* list : {&implicit_requires, &run_requires, &implicit_build_requires, &build_requires}) {
    for (const auto& other : *list) {
      if (seen.insert(other).second) names.push_back(other);
    }
  }
  return names;
}

Strings Plan::directories() const {
  Strings all;
  for (const Package& package : packages()) {
    if (!package.system) all.push_back(directory(package));
  }
  return all;
}

Strings Plan::companion_directories(const Package& package) const {
  Strings all;
  std::vector<const Package*> open{&package};
  for (size_t next = 0; next < open.size(); ++next) {
    for (const Package* dependency : run_closure(*open[next])) add_unique(open, dependency);
    for (const auto& name : open[next]->companions) {
      const Package& companion = at(name);
      add_unique(open, &companion);
      if (!companion.system) add_unique(all, directory(companion).string());
    }
  }
  return all;
}

Plan Plan::part_for(const Package& package) const {
  Plan part;
  part.arch = arch;
  part.targets = {package.name};
  part.host = host;
  part.host_macros = host_macros;
  part.preamble = preamble;
  const auto closure = build_closure(package);
  const std::set<const Package*> seen(closure.begin(), closure.end());
  for (const Package& other : packages_) {
    if (!seen.contains(&other)) continue;
    Package brief = other;
    brief.inputs = {};
    brief.spec = {};
    part.add(std::move(brief));
  }
  part.add(package);
  return part;
}

void Plan::add(Package package) {
  index_[package.name] = packages_.size();
  packages_.push_back(std::move(package));
}

const Package* Plan::find(const std::string& name) const {
  const auto entry = index_.find(name);
  return entry == index_.end() ? nullptr : &packages_[entry->second];
}

fs::path Plan::directory(const Package& package) const {
  return fs::path(arch) / package.group / package.name / package.full_version;
}

std::vector<const Package*> Plan::run_closure(const Package& package) const {
  return ClosureWalk(*this, package, false).order;
}

std::vector<const Package*> Plan::build_closure(const Package& package) const {
  return ClosureWalk(*this, package, true).order;
}

}  // namespace bld
