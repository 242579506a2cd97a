#include "plan/identity.hpp"

#include "gpu/arch.hpp"
#include "isa/level.hpp"
#include "plan/implicit.hpp"
#include "plan/library_folder.hpp"

namespace bld::plan {
namespace {

// Raised when the same inputs would give another build.
constexpr std::string_view kHashFormat = "1";

}  // namespace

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

void Identifier::add(Draft draft) {
  Package& package = draft.package;
  HashInputs inputs{{"format", std::string(kHashFormat)}, {"name", package.name}, {"version", package.version}};
  if (package.system) {
    append(inputs, {{"probe", package.system->identity}, {"prefix", package.system->prefix}});
    package.inputs = std::move(inputs);
    package.hash = hash_inputs(package.inputs);
    package.full_version = package.version;
    plan_.add(std::move(package));
    return;
  }

  if (package.adopted) {
    dependencies_ = package.direct_dependencies();
    record_views(package);
    return plan_.add(std::move(package));
  }

  const PackageSettings& own = settings_of(settings_, package.name);
  const std::string flags = own.flags.value_or(settings_.flags.value_or(plan_.preamble.empty() ? kDefaultFlags : ""));
  const bool cuda = draft.header.directives.cuda;
  package.padding = own.padding;
  package.host_libraries = settings_.host_libraries;
  append(package.host_libraries, own.host_libraries);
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
  if (cuda) {
    package.cuda_archs = cuda_archs_of(settings_, package.name);
    if (package.cuda_archs.empty()) {
      throw Error::usage(package.name + " holds device code, and no CUDA architecture is set")
          .hint("pass --cuda-archs, such as 80,90, or set 'cuda_archs' in build.yaml");
    }
    gpu::require_compatible(package.cuda_archs);
    inputs.push_back({"CUDA architectures", join(package.cuda_archs, " ")});
  }
  std::move(package.inputs.begin(), package.inputs.end(), std::back_inserter(inputs));
  if (const auto extra = settings_.extra_inputs.find(package.name); extra != settings_.extra_inputs.end()) {
    append(inputs, extra->second);
  }
  dependencies_ = package.direct_dependencies();
  if (std::ranges::any_of(dependencies_, [&](const auto& name) { return with_cuda_.contains(name); })) {
    with_cuda_.insert(package.name);
    const Strings& archs = cuda_archs_of(settings_, package.name);
    if (!cuda && !archs.empty()) inputs.push_back({kCheckedArchs, join(archs, " ")});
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
  constexpr long kFirstWithLevels = 11;
  const std::string& compiler =
      contains(dependencies_, kCompilerName) ? plan_.at(kCompilerName).version : host_.compiler.version;
  const long major = std::strtol(compiler.c_str(), nullptr, 10);
  // A spec may give its compiler any version, and none before 4 knows SSE4.2.
  const std::string march = march_flags(level, major >= 4 && major < kFirstWithLevels);
  Variant variant{.level = level, .flags = std::string(trim(flags + " " + march))};
  variant.nvcc_flags = gpu::nvcc_flags(variant.flags, package.cuda_archs);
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
