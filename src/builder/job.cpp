#include "builder/job.hpp"

#include <nlohmann/json.hpp>

#include "base/secrets.hpp"
#include "model/inputs_json.hpp"
#include "model/json.hpp"
#include "os/files.hpp"
#include "store/store.hpp"

template <class Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  static void to_json(bld::Json& json, const std::optional<Value>& value) {
    json = value ? bld::Json(*value) : bld::Json();
  }
  static void from_json(const bld::Json& json, std::optional<Value>& value) {
    value = json.is_null() ? std::nullopt : std::optional(json.get<Value>());
  }
};

// By a structured binding, so that a new field does not compile until it is listed here.
#define BLD_TRAVELS(Type, ...)                                                                          \
  static void to_json(Json& json, const Type& whole) {                                                  \
    const auto& [__VA_ARGS__] = whole;                                                                  \
    json = std::tie(__VA_ARGS__);                                                                       \
  }                                                                                                     \
  static void from_json(const Json& json, Type& whole) {                                                \
    auto& [__VA_ARGS__] = whole;                                                                        \
    size_t next = 0;                                                                                    \
    std::apply([&](auto&... fields) { (json.at(next++).get_to(fields), ...); }, std::tie(__VA_ARGS__)); \
  }

namespace bld {

BLD_TRAVELS(Place, file, line, column)
BLD_TRAVELS(SystemEntry, prefix, probe, version, hint, place)
BLD_TRAVELS(DirectiveSetting, name, argument, enabled, place)
BLD_TRAVELS(PackageSettings, directives, defines, flags, gpu_archs, host_libraries, padding, source, place)
BLD_TRAVELS(Image, folder, digest)
BLD_TRAVELS(BuildSettings, specs, root, upstreams, cache_dir, libexec, gpu_archs, defines, system, packages, sandbox,
            network_builds, guarded_builds, compile_cache, private_compile_cache, offline, timeout_seconds, jobs, image)
BLD_TRAVELS(SystemPackage, version, identity, prefix)
BLD_TRAVELS(Host, distribution, machine, glibc, binutils, compiler)
BLD_TRAVELS(Alternate, url, sha256)
BLD_TRAVELS(Source, number, url, file_name, sha256, alternates, local, content, overridden, optional, place, release,
            tag)

BLD_TRAVELS(SpecFile, included_as, path, text)
BLD_TRAVELS(Variant, level, flags, inputs, key)
BLD_TRAVELS(Package, name, group, version, full_version, revision, inputs, hash, system, spec_folder, sees_specs,
            vectorized, default_level, spec, source_checksums, run_requires, build_requires, implicit_requires,
            implicit_build_requires, companions, sources, patches, downloads, variants, gpu_archs, host_libraries,
            padding, compilers, cxx_flags, notes, adopted)

static void to_json(Json& json, const Plan& plan) {
  json = std::tie(plan.arch, plan.targets, plan.host, plan.host_macros, plan.preamble, plan.packages());
}

static void from_json(const Json& json, Plan& plan) {
  std::vector<Package> packages;
  std::tie(plan.arch, plan.targets, plan.host, plan.host_macros, plan.preamble, packages) =
      json.get<std::tuple<std::string, Strings, Host, Macros, SpecFiles, std::vector<Package>>>();
  for (Package& package : packages) plan.add(std::move(package));
}

namespace env {
BLD_TRAVELS(ToolfileTemplates, texts, folder, of_cmsdist)
}  // namespace env

namespace builder {

BLD_TRAVELS(Sources::File, source, path, substitute)
BLD_TRAVELS(Sources, files, used)
BLD_TRAVELS(Job, settings, plan, levels, sources, specs, toolfiles, replaces, joins, not_restamped)

constexpr int kJobFormat = 1;

std::string installed_mark(const Job& job) {
  const fs::path manifest = job.settings.root / job.plan.directory(job.package()) / store::kManifestFile;
  return fs::exists(manifest) ? os::sha256_file(manifest) : "";
}

std::string write_job(const Job& job) { return dump_json({{"format", kJobFormat}, {"job", job}}, -1); }

Job read_job(std::string_view text, const std::string& origin) {
  Job job;
  try {
    parse_stored_json(text, origin, kJobFormat).at("job").get_to(job);
  } catch (const Json::exception&) {
    job = {};
  }
  if (job.plan.packages().empty())
    throw Error::failure("this is no job of this bld").at({origin}).hint("run bld again");
  learn_secret_defines(job.settings);
  for (const Sources::File& file : job.sources.files) learn_secrets_in(file.source.url);
  return job;
}

}  // namespace builder
}  // namespace bld
