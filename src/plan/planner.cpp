#include "plan/planner.hpp"

#include <fmt/core.h>

#include "plan/graph.hpp"

namespace bld::plan {

Planner::Planner(const Settings& settings) : settings_(settings), probe_(settings) {}
Planner::~Planner() = default;

SpecReader& Planner::reader() {
  if (!reader_) reader_ = std::make_unique<SpecReader>(settings_, probe_);
  return *reader_;
}

Plan Planner::plan(const Strings& targets) {
  Strings names;
  std::map<std::string, std::string> versions;
  for (const auto& target : targets) {
    const size_t at = target.find('@');
    const std::string name = target.substr(0, at);
    spec::check_path_word("package name", name);
    const auto [known, fresh] = versions.try_emplace(name);
    if (fresh) names.push_back(name);
    if (at == std::string::npos) continue;
    const std::string version = target.substr(at + 1);
    spec::check_path_word("version", version);
    if (!known->second.empty() && known->second != version) {
      throw Error::usage(fmt::format("'{}' is asked for as {} and as {}", name, known->second, version))
          .hint("a plan holds one version of a package; build them one after the other");
    }
    known->second = version;
  }
  return make_plan(settings_, probe_, reader(), names, versions);
}

Recipe Planner::recipe(const Plan& plan, const Package& package, const Variant& variant, const BuildPaths& paths,
                       sandbox::Shell& shell) const {
  return reader_->recipe(plan, package, variant, paths, shell);
}

std::string Planner::evaluate(const std::string& text, const std::string& package) {
  const Plan planned = package.empty() ? Plan() : plan({package});
  sandbox::Shell shell(planning_box(settings_));
  return reader().evaluate(text, planned, package.empty() ? nullptr : &planned.at(planned.targets[0]), shell);
}

Strings Planner::spec_names() { return spec::Tree(settings_.specs).spec_names(); }

}  // namespace bld::plan
