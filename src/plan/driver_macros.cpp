#include "plan/driver_macros.hpp"

#include <fmt/format.h>

#include <array>

#include "gpu/kind.hpp"
#include "isa/level.hpp"

namespace bld::plan {
namespace {

using rpmspec::literal;

constexpr std::array<std::string_view, 7> kDependencyLists{
    "pkgreqs",    "directpkgreqs", "buildpkgreqs",      "builddirectpkgreqs",
    "allpkgreqs", "requiredtools", "buildrequiredtools"};

// "gcc12" gives "gcc" and "12".
std::pair<std::string, std::string> split_at_digits(const std::string& word) {
  const size_t digits = std::min(word.find_first_of("0123456789"), word.size());
  return {word.substr(0, digits), word.substr(digits)};
}

// System, machine and compiler.
Strings arch_fields(const std::string& arch) {
  Strings fields = split(replace_all(arch, kX86.name, kX86.in_arch), '_');
  fields.resize(3);
  return fields;
}

void define_places(rpmspec::MacroTable& table, const Facts& facts) {
  const BuildPaths& paths = facts.paths;
  for (const char* name : {"cmsroot", "instroot"}) table.pin(name, literal(paths.root));
  table.pin("_tmppath", literal(paths.tmp));
  if (facts.name.empty()) return;
  table.pin("pkginstroot", literal(paths.tree));
  table.pin("pkgrel", literal(paths.tree.lexically_relative(paths.root)));
  table.pin("_builddir", literal(paths.build));
  table.pin("_sourcedir", literal(paths.sources));
}

constexpr std::string_view kLayoutLabel = "library folder";

// For the letters with which an architecture's name starts, such as "el".
bool is_enterprise_linux(const std::string& system) {
  return contains(words("el slc cc cs rhel centos alma almalinux rocky"), system);
}

// pkgreqs and its kin. System packages have no folder, and are left out.
Macros dependency_lists(const Plan& plan, const Package& package) {
  Macros lists;
  const auto add = [&](const char* list, const std::string& item) {
    std::string& text = lists[list];
    text += (text.empty() ? "" : " ") + item;
  };
  const auto folder = [](const Package& other) { return other.group + "/" + other.name + "/" + other.full_version; };
  for (const Package* other : plan.run_closure(package)) {
    if (other->system) continue;
    add("pkgreqs", folder(*other));
    add("requiredtools", other->name);
    if (contains(package.run_requires, other->name) || contains(package.implicit_requires, other->name)) {
      add("directpkgreqs", folder(*other));
    }
  }
  for (const Package* other : plan.build_closure(package)) {
    if (other->system) continue;
    add("allpkgreqs", folder(*other));
    if (contains(package.build_requires, other->name) || contains(package.implicit_build_requires, other->name)) {
      add("buildpkgreqs", folder(*other));
      add("builddirectpkgreqs", folder(*other));
      add("buildrequiredtools", other->name);
    }
  }
  return lists;
}

}  // namespace

const Strings& identity_macros() {
  static const Strings names =
      words("pkgname pkgcategory realversion pkgversion pkgrevision specchecksum cmsdist_directory");
  return names;
}

void define_identity(rpmspec::MacroTable& table, const Facts& facts) {
  const Strings values{facts.name,     facts.group, facts.version,    facts.full_version,
                       facts.revision, facts.hash,  facts.spec_folder};
  for (size_t index = 0; index < values.size(); ++index)
    table.replace(identity_macros()[index], literal(values[index]));
}

Facts planning_facts(const std::string& name, const std::string& level) {
  static const BuildPaths paths{"/bld/root", "/bld/root/prefix", "/bld/build", "/bld/sources", "/bld/tmp"};
  return {.name = name, .level = level, .paths = paths};
}

Facts build_facts(const BuildSettings& settings, const Plan& plan, const Package& package, const std::string& level,
                  const BuildPaths& paths) {
  Facts facts{package.name,
              package.group,
              package.version,
              package.full_version,
              package.revision,
              package.hash,
              paths.specs.empty() ? package.spec_folder : paths.specs,
              level,
              paths,
              settings.jobs,
              dependency_lists(plan, package)};
  if (!package.variants.empty()) facts.flags = package.variant_for(level).flags;
  facts.default_level = package.default_level;
  facts.values.insert(package.source_checksums.begin(), package.source_checksums.end());
  return facts;
}

const PackageSettings& settings_of(const BuildSettings& settings, const std::string& package) {
  static const PackageSettings none;
  const auto entry = settings.packages.find(package);
  return entry == settings.packages.end() ? none : entry->second;
}

Strings gpu_archs_of(const BuildSettings& settings, const std::string& package) {
  return gpu::overlaid(settings.gpu_archs, settings_of(settings, package).gpu_archs);
}

std::string compiler_digits(const std::string& arch) { return split_at_digits(arch_fields(arch)[2]).second; }

void require_buildable(const Plan& plan) {
  const Machine* named = machine_named_in(plan.arch);
  if (named == nullptr || named->name == plan.host.machine) return;
  throw Error::usage("the architecture {} is for {}, and the builds would run on {}", plan.arch, named->name,
                     plan.host.machine)
      .hint(fmt::format(
          "name {}another architecture with --arch, or with 'arch' in build.yaml; 'plan' and 'lint' take any",
          *named != kOtherMachine ? "an image for that machine with --image, or " : ""));
}

void define_platform(rpmspec::MacroTable& table, const std::string& arch, const Machine& known) {
  const Strings fields = arch_fields(arch);
  const bool is_known = known != kOtherMachine;
  const std::string machine(is_known ? known.name : fields[1]);
  for (const char* name : {"_arch", "_target_cpu", "_host_cpu"}) table.define(name, literal(machine));
  for (const char* name : {"_os", "_target_os"}) table.define(name, literal("linux"));
  const std::string triplet = is_known ? std::string(known.triplet) : machine + "-unknown-linux-gnu";
  for (const char* name : {"_build", "_host"}) table.define(name, literal(triplet));

  table.pin("cmsplatf", literal(arch));
  table.define("cmsos", literal(fields[1].empty() ? fields[0] : fields[0] + "_" + fields[1]));
  table.define("cms_arch", literal(is_known ? std::string(known.in_arch) : machine));
  const auto [compiler, compiler_version] = split_at_digits(fields[2]);
  table.define("cmscompiler", literal(compiler.empty() ? "gcc" : compiler));
  table.define("cmscompilerv", literal(compiler_version));
  const auto [system, release] = split_at_digits(fields[0]);
  if (is_enterprise_linux(system) && !release.empty()) {
    table.define("rhel", literal(release));
  }
}

bool is_level_macro(std::string_view name) {
  if (name.ends_with("_name")) name.remove_suffix(std::string_view("_name").size());
  return name == "selected_microarch" || name == "override_microarch";
}

void define_package(rpmspec::MacroTable& table, const BuildSettings& settings, const Facts& facts) {
  define_places(table, facts);
  if (!facts.name.empty()) {
    define_identity(table, facts);
    for (const std::string_view name : kDependencyLists) table.replace(name, literal(""));
  }
  for (const auto& [name, value] : facts.values) table.replace(name, literal(value));
  table.replace("compiling_processes", literal(std::to_string(facts.jobs)));
  table.pin("makeprocesses", literal(fmt::format("-j{}", facts.jobs)));
  const auto pin_level = [&](const std::string& stem, const std::string& level) {
    if (!facts.pins_level || level.empty()) return;
    table.pin(stem, literal(level == facts.level ? march_flags_in(facts.flags, level) : march_flags(level)));
    table.pin(stem + "_name", literal(level));
  };
  pin_level("selected_microarch", facts.level);
  pin_level("override_microarch", facts.level);
  pin_level("default_microarch", facts.default_level);
  Strings of_gpus;
  for (const gpu::Kind* kind : gpu::kinds()) {
    append(of_gpus, {kind->archs_macro, kind->flags_macro});
    const Strings archs = kind->own(gpu_archs_of(settings, facts.name));
    if (archs.empty()) continue;
    table.pin(kind->archs_macro, literal(join(archs, " ")));
    table.pin(kind->flags_macro, literal(kind->arch_flags(archs)));
  }
  for (const Macros* defines : {&settings.defines, &settings_of(settings, facts.name).defines}) {
    for (const auto& [name, value] : *defines) {
      if (table.is_pinned(name) || contains(of_gpus, name)) {
        table.pin(name, {value});
      } else {
        table.define(name, {value});
      }
    }
  }
}

void check_defines(const BuildSettings& settings) {
  const auto check = [](const Macros& defines, const Place& place) {
    static const Strings own = words(
        "i n v pkginstroot pkgrel cmsroot instroot cmsplatf _builddir _sourcedir _tmppath pkgname pkgcategory "
        "pkgversion realversion");
    for (const auto& define : defines) {
      if (!contains(own, define.first)) continue;
      throw Error::usage("the macro '{}' cannot be defined: bld sets it", define.first)
          .at(place)
          .hint("use --root, --arch or PKG@VERSION");
    }
  };
  check(settings.defines, {});
  for (const auto& entry : settings.packages) check(entry.second.defines, entry.second.place);
}

std::vector<fs::path> other_layout_marks(const os::Sysroot& system) {
  const std::vector<fs::path> marks{"/etc/debian_version", "/etc/arch-release"};
  return without(marks, [&](const fs::path& mark) { return !fs::exists(system.on_disk(mark)); });
}

std::optional<HashInput> lib64_input(const std::string& arch, const os::Sysroot& system) {
  const std::string name = arch.substr(0, arch.find_first_of("_0123456789"));
  const bool expects_lib64 = is_enterprise_linux(name) || name == "fc" || name == "fedora";
  if (!expects_lib64 || other_layout_marks(system).empty()) return std::nullopt;
  return HashInput{std::string(kLayoutLabel), "lib64"};
}

bool is_led_to_lib64(const Package& package) {
  return find_by(package.inputs, kLayoutLabel, &HashInput::label) != nullptr;
}

}  // namespace bld::plan
