#include "plan/reading.hpp"
#include "base/secrets.hpp"
#include "isa/level.hpp"
#include "rpmspec/defaults.hpp"
#include "rpmspec/scripts.hpp"

namespace bld::plan {

Reading::Reading(const BuildSettings& settings, const rpmspec::MacroTable& base, const rpmspec::SpecText& preamble,
                 const Facts& facts, ShellWorld of_shell, const Reading* shared)
    : world(std::move(of_shell)),
      macros(shared != nullptr ? &shared->macros : &base),
      directives(settings_of(settings, facts.name).directives) {
  if (!facts.name.empty()) expander.use_shorthands();
  if (shared != nullptr) {
    define_identity(macros, facts);
    header = shared->header;
    world.notes = shared->world.notes;
    return;
  }
  define_package(macros, settings, facts);
  rpmspec::Expander first(macros, world);
  first.use_shorthands();
  first.watch([&](std::string_view name) { used_identity = used_identity || contains(identity_macros(), name); });
  rpmspec::Stream stream(preamble, first);
  header.read(preamble, stream, first, directives);
  // What the preamble learnt counts through the macros that the spec reaches.
  world.answers.clear();
}

bool Reading::suits_all() const {
  return !used_identity && std::ranges::all_of(identity_macros(), [&](const auto& name) {
    const auto stack = macros.definitions(name);
    return stack.size() == 1 && stack[0]->literal;
  });
}

void Reading::read_header(const rpmspec::SpecText& text) {
  rpmspec::Stream stream(text, expander);
  header.read(text, stream, expander, directives);
  header.add_settings(expander, directives);
}

Recipe make_recipe(const BuildSettings& settings, const Plan& plan, const Package& package, const std::string& level,
                   const BuildPaths& paths, trace::Shell& shell) {
  if (package.system) throw Error::usage("'{}' is a system package, and has no spec", package.name);
  if (package.adopted) throw Error::usage("'{}' comes from an upstream root, and has no spec here", package.name);
  rpmspec::MacroTable base(&rpmspec::default_macros());
  define_platform(base, plan.arch, parse_level(level).machine);
  for (const auto& [name, value] : plan.host_macros) base.define(name, rpmspec::literal(value));
  const rpmspec::SpecText preamble = rpmspec::reassemble_macros(plan.preamble);
  const rpmspec::SpecText text = rpmspec::reassemble(package);

  Reading reading(settings, base, preamble, build_facts(settings, plan, package, level, paths), {shell, nullptr});
  reading.world.specs = paths.specs;
  Recipe recipe = rpmspec::expand_recipe(text, reading.expander, reading.header, reading.directives);
  recipe.tested_paths = reading.world.tested_paths;
  for (const auto* script : {&recipe.prep, &recipe.build, &recipe.install, &recipe.post, &recipe.check}) {
    learn_secrets_in(*script);
  }
  if (package.name == kCompilerName) recipe.env.insert(recipe.env.begin(), {"+PATH", "PATH", paths.tree / "bin-real"});
  return recipe;
}

}  // namespace bld::plan
