#include "plan/identity.hpp"
#include <fmt/format.h>
#include "isa/level.hpp"
#include "plan/driver_macros.hpp"
#include "rpmspec/scripts.hpp"

namespace bld::plan {
namespace {

// Raised when the same inputs would give another build.
constexpr std::string_view kHashFormat = "1";

}  // namespace

bool names_spec_folder(const HashInputs& inputs, const fs::path& folder) {
  return std::ranges::any_of(inputs, [&](const HashInput& input) {
    // That macro is an input of every spec which can compute a name.
    return input.label != "macro cmsdist_directory" &&
           (has_text(input.value, "cmsdist_directory") || has_text(input.value, folder.native()));
  });
}

std::string without_folders(std::string text, const std::vector<fs::path>& spec_folders) {
  const auto is_named = [&](const fs::path& folder) { return has_text(text, folder.native()); };
  if (std::ranges::none_of(spec_folders, is_named)) return text;
  // The longest first, since one may lie in another.
  Strings folders(spec_folders.begin(), spec_folders.end());
  std::ranges::sort(folders, std::greater<>());
  for (const auto& folder : folders) text = replace_all(text, folder, "%{cmsdist_directory}");
  return text;
}

HashInputs spec_inputs(const std::vector<const rpmspec::SpecText*>& texts,
                       const std::vector<DirectiveSetting>& directives, const rpmspec::MacroTable& table,
                       const Strings& lazy_names, const Strings& answers, const std::vector<fs::path>& spec_folders) {
  HashInputs inputs;
  rpmspec::References in_settings;
  std::vector<const rpmspec::References*> references{&rpmspec::implied_references(), &in_settings};
  for (const rpmspec::SpecText* text : texts) {
    for (const auto& part : text->parts) {
      inputs.push_back({"file " + part.file->name, without_folders(part.file->text, spec_folders)});
      references.push_back(&part.file->references);
    }
  }
  Strings settings;
  for (const DirectiveSetting& directive : directives) {
    // It only adds variants, each with a key of its own.
    if (directive.name == "VECTORIZE") continue;
    settings.push_back(directive.name + " " + (directive.enabled ? directive.argument : "false"));
    in_settings.scan(directive.argument);
  }
  if (!settings.empty()) inputs.push_back({"directives in build.yaml", join(settings, "\n")});

  for (HashInput& macro : rpmspec::reachable_macros(references, table, lazy_names)) {
    inputs.push_back({std::move(macro.label), without_folders(std::move(macro.value), spec_folders)});
  }
  for (size_t index = 0; index < answers.size(); ++index) {
    inputs.push_back({"shell output " + std::to_string(index + 1), without_folders(answers[index], spec_folders)});
  }
  return inputs;
}

Identifier::Identifier(const Settings& settings, platform::Platform& platform, Plan& plan)
    : settings_(settings),
      platform_(platform),
      host_(plan.host),
      plan_(plan),
      lib64_(lib64_input(plan.arch, platform.sysroot())) {}

HashInputs Identifier::choose_compilers(Package& package) {
  if (settings_.choices.contains(package.name)) package.compilers = settings_.choices.at(package.name).compilers;
  package.compilers.insert(settings_.compilers.begin(), settings_.compilers.end());
  HashInputs inputs;
  for (const auto& [variable, program] : package.compilers) {
    const SystemEntry entry{.probe = shell_quote(program) + " --version",
                            .hint = "install it, or correct 'compilers' in build.yaml"};
    if (!compilers_.contains(program)) compilers_.emplace(program, platform_.system(program, entry).identity);
    inputs.push_back({"compiler " + variable, program + "\n" + compilers_.at(program)});
  }
  return inputs;
}

HashInput Identifier::choose_archs(Package& package, const gpu::Kind& kind) const {
  const Strings archs = kind.own(gpu_archs_of(settings_, package.name));
  if (archs.empty()) {
    throw Error::usage("{} holds device code, and no {} architecture is set", package.name, kind.title)
        .hint(fmt::format("pass {}, such as {}, or set '{}' in build.yaml", kind.option(), kind.example,
                          kind.list_key()));
  }
  kind.require_compatible(archs);
  append(package.gpu_archs, archs);
  return {archs_label(kind), join(archs, " ")};
}

void Identifier::add(Draft draft) {
  Package& package = draft.package;
  HashInputs inputs{{"format", std::string(kHashFormat)}, {"name", package.name}, {"version", package.version}};
  if (package.system) {
    append(inputs, {{"probe", package.system->identity}, {"prefix", package.system->prefix}});
    package.inputs = std::move(inputs);
    package.hash = hash_inputs(package.inputs);
    package.full_version = package.version;
    return plan_.add(std::move(package));
  }

  if (package.adopted) {
    dependencies_ = package.direct_dependencies();
    record_views(package);
    return plan_.add(std::move(package));
  }

  const PackageSettings& own = settings_of(settings_, package.name);
  const std::string flags = own.flags.value_or(settings_.flags.value_or(plan_.preamble.empty() ? kDefaultFlags : ""));
  package.padding = own.padding;
  package.host_libraries = concat(settings_.host_libraries, own.host_libraries);
  append(inputs, {{"arch", plan_.arch},
                  {"baseline", draft.levels.at(0)},
                  {"flags", flags},
                  {"padding", std::to_string(package.padding)},
                  {"host distribution", host_.distribution + " " + host_.machine},
                  {"host compiler", host_.compiler.identity},
                  {"host binutils", host_.binutils},
                  {"host glibc", host_.glibc}});
  package.cxx_flags = settings_.cxx_flags;
  append(inputs, choose_compilers(package));
  if (!package.cxx_flags.empty()) inputs.push_back({"C++ flags", package.cxx_flags});
  if (!settings_.image.digest.empty()) inputs.push_back({"image", settings_.image.digest});
  for (const std::string& key : draft.header.directives.gpus)
    inputs.push_back(choose_archs(package, *gpu::find_kind(key)));
  std::move(package.inputs.begin(), package.inputs.end(), std::back_inserter(inputs));
  if (const auto extra = settings_.extra_inputs.find(package.name); extra != settings_.extra_inputs.end()) {
    append(inputs, extra->second);
  }
  dependencies_ = package.direct_dependencies();
  for (const gpu::Kind* kind : gpu::kinds()) {
    auto& users = toolkit_users_[kind->key];
    if (std::ranges::none_of(dependencies_, [&](auto& name) { return name == kind->key || users.contains(name); }))
      continue;
    users.insert(package.name);
    const Strings archs = kind->own(gpu_archs_of(settings_, package.name));
    if (kind->own(package.gpu_archs).empty() && !archs.empty())
      inputs.push_back({archs_label(*kind, true), join(archs, " ")});
    // A distribution's toolkit lies in /usr, where nothing tells its libraries from the others.
    if (plan_.at(kind->key).system) append(package.host_libraries, kind->runtime);
  }
  if (lib64_ && contains(dependencies_, kCompilerName)) inputs.push_back(*lib64_);
  for (const auto& name : dependencies_) {
    const bool at_run_time = contains(package.run_requires, name) || contains(package.implicit_requires, name);
    inputs.push_back({(at_run_time ? "dependency " : "build dependency ") + name, plan_.at(name).hash});
  }
  package.inputs = std::move(inputs);
  for (;; package.inputs.push_back({kSucceeds, package.hash})) {
    package.hash = hash_inputs(package.inputs);
    package.full_version = draft.hash_in_version ? package.version + "-" + package.hash : package.version;
    if (!draft.hash_in_version || settings_.superseded.empty() ||
        !settings_.superseded.contains(plan_.directory(package)))
      break;
  }
  for (const auto& level : draft.levels) package.variants.push_back(make_variant(package, level, flags));
  record_views(package);
  plan_.add(std::move(package));
}

Variant Identifier::make_variant(const Package& package, const std::string& level, const std::string& flags) const {
  const std::string& compiler =
      contains(dependencies_, kCompilerName) ? plan_.at(kCompilerName).version : host_.compiler.version;
  const std::string march = march_flags(level, std::strtol(compiler.c_str(), nullptr, 10));
  Variant variant{.level = level, .flags = std::string(trim(flags + " " + march))};
  variant.inputs = {{"hash", package.hash}, {"level", level}, {"flags", variant.flags}};
  for (const auto& name : dependencies_) {
    if (!plan_.at(name).system) variant.inputs.push_back({"dependency " + name, view(name, level)});
  }
  variant.key = hash_inputs(variant.inputs);
  return variant;
}

std::string Identifier::view(const std::string& name, const std::string& level) const {
  if (const auto views = mixed_views_.find(name); views != mixed_views_.end()) {
    if (const auto mixed = views->second.find(level); mixed != views->second.end()) return mixed->second;
  }
  return plan_.at(name).variant_for(level).key;
}

void Identifier::record_views(const Package& package) {
  const Variant& baseline = package.variants[0];
  for (const auto& level : settings_.levels) {
    if (package.variant_for(level).level == level) continue;
    HashInputs differing;
    for (const auto& name : dependencies_) {
      if (!has_levels_.contains(name)) continue;
      if (std::string seen = view(name, level); seen != view(name, baseline.level)) differing.push_back({name, seen});
    }
    if (!differing.empty()) mixed_views_[package.name][level] = baseline.key + " over " + hash_inputs(differing);
  }
  if (package.variants.size() > 1 || mixed_views_.contains(package.name)) has_levels_.insert(package.name);
}

}  // namespace bld::plan
