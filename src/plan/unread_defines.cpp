#include "plan/draft_checks.hpp"

#include <fmt/format.h>

namespace bld::plan {
namespace {

// The hash's inputs would not do: a spec that computes a name has every macro among them.
void add_names(rpmspec::References& read, const Draft& draft, const Settings& settings) {
  if (draft.text == nullptr) return;
  for (const auto& part : draft.text->parts)
    read.names.insert(part.file->references.names.begin(), part.file->references.names.end());
  for (const Option& option : draft.header.about.options) read.names.insert(option.name);
  for (const DirectiveSetting& directive : settings_of(settings, draft.package.name).directives)
    read.scan(directive.argument);
  for (const HashInput& input : draft.package.inputs) {
    if (input.label.starts_with("macro ")) read.scan(input.value);
  }
}

bool any_spec_names(const std::string& name, const rpmspec::Tree& tree) {
  return std::ranges::any_of(tree.spec_names(), [&](const std::string& package) {
    try {
      const rpmspec::Found found = tree.find_spec(package).value();
      const auto text = rpmspec::assemble(rpmspec::includes_of(tree), package, tree.load(found), found.folder);
      return std::ranges::any_of(text.parts,
                                 [&](const auto& part) { return part.file->references.names.contains(name); });
    } catch (const Error&) {
      return false;  // whoever plans that spec hears of its mistake
    }
  });
}

}  // namespace

Strings unread_defines(const std::vector<Draft*>& drafts, const SpecReader& reader) {
  const Settings& settings = reader.settings();
  rpmspec::References by_all = rpmspec::implied_references();
  // bld hands this one to the generators.
  by_all.names.emplace("package_vectorization");
  for (const auto& part : reader.preamble().parts) by_all.scan(part.file->text);
  Strings warnings;
  const auto warn = [&](const std::string& who, const std::string& name, const rpmspec::References& read) {
    const std::string nearest = did_you_mean(name, Strings(read.names.begin(), read.names.end()));
    warnings.push_back(fmt::format("{} the define '{}'{}", who, name, nearest.empty() ? "" : "; " + nearest));
  };
  rpmspec::References by_plan = by_all;
  for (const Draft* draft : drafts) {
    if (!settings.defines.empty()) add_names(by_plan, *draft, settings);
    const PackageSettings& own = settings_of(settings, draft->package.name);
    if (own.defines.empty() || draft->text == nullptr) continue;
    rpmspec::References read = by_all;
    add_names(read, *draft, settings);
    for (const auto& [name, value] : own.defines) {
      if (!read.names.contains(name))
        warn(fmt::format("{}: {} does not read", own.place.str(), draft->package.name), name, read);
    }
  }
  for (const auto& [name, value] : settings.defines) {
    if (!by_plan.names.contains(name) &&
        (contains(settings.given_defines, name) || !any_spec_names(name, reader.tree())))
      warn("no spec of the plan reads", name, by_plan);
  }
  return warnings;
}

}  // namespace bld::plan
