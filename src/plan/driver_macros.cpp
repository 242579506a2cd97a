#include "plan/driver_macros.hpp"

#include <fmt/format.h>

#include <array>

#include "gpu/arch.hpp"
#include "isa/level.hpp"
#include "plan/library_folder.hpp"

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
  Strings fields = split(replace_all(arch, "x86_64", "amd64"), '_');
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

const Strings& cuda_archs_of(const BuildSettings& settings, const std::string& package) {
  const auto& own = settings_of(settings, package).cuda_archs;
  return own ? *own : settings.cuda_archs;
}

std::string compiler_digits(const std::string& arch) { return split_at_digits(arch_fields(arch)[2]).second; }

void require_native(const std::string& arch) {
  static const Strings others = words(
      "aarch arm armv armhf armel ppc ppcle powerpc power riscv s390x s390 mips loongarch sparc i386 i586 i686 ia32 "
      "osx darwin macos");
  for (const auto& field : words(to_lower(arch), "_-")) {
    if (!contains(others, field) && !contains(others, split_at_digits(field).first)) continue;
    throw Error::usage(fmt::format("the architecture {} is for {}, and bld builds only for x86-64 Linux", arch, field))
        .hint("name an amd64 one with --arch, or with 'arch' in build.yaml; 'plan' and 'lint' take any");
  }
}

void define_platform(rpmspec::MacroTable& table, const std::string& arch) {
  const Strings fields = arch_fields(arch);
  const bool other_machine = contains(Strings{"aarch64", "ppc64le", "riscv64"}, fields[1]);
  const std::string machine = other_machine ? fields[1] : "x86_64";
  for (const char* name : {"_arch", "_target_cpu", "_host_cpu"}) table.define(name, literal(machine));
  for (const char* name : {"_os", "_target_os"}) table.define(name, literal("linux"));
  const std::string triplet = machine == "x86_64" ? "x86_64-pc-linux-gnu" : machine + "-unknown-linux-gnu";
  for (const char* name : {"_build", "_host"}) table.define(name, literal(triplet));

  table.pin("cmsplatf", literal(arch));
  table.define("cmsos", literal(fields[1].empty() ? fields[0] : fields[0] + "_" + fields[1]));
  table.define("cms_arch", literal(other_machine ? machine : "amd64"));
  const auto [compiler, compiler_version] = split_at_digits(fields[2]);
  table.define("cmscompiler", literal(compiler.empty() ? "gcc" : compiler));
  table.define("cmscompilerv", literal(compiler_version));
  const auto [system, release] = split_at_digits(fields[0]);
  if (is_enterprise_linux(system) && !release.empty()) {
    table.define("rhel", literal(release));
  }
}

bool is_level_macro(std::string_view name) {
  return name == "selected_microarch" || name == "selected_microarch_name" || name == "override_microarch" ||
         name == "override_microarch_name";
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
  if (const Strings& archs = cuda_archs_of(settings, facts.name); !archs.empty()) {
    table.pin("cuda_arch", literal(join(archs, " ")));
    table.pin("nvcc_flags_cuda_archs", literal(gpu::gencode_flags(archs)));
  }
  for (const Macros* defines : {&settings.defines, &settings_of(settings, facts.name).defines}) {
    for (const auto& [name, value] : *defines) {
      if (table.is_pinned(name) || name == "cuda_arch" || name == "nvcc_flags_cuda_archs") {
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
      throw Error::usage(fmt::format("the macro '{}' cannot be defined: bld sets it", define.first))
          .at(place)
          .hint("use --root, --arch or PKG@VERSION");
    }
  };
  check(settings.defines, {});
  for (const auto& entry : settings.packages) check(entry.second.defines, entry.second.place);
}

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

}  // namespace bld::plan
