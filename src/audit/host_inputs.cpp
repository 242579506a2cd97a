#include "audit/host_inputs.hpp"

#include <fmt/format.h>

#include "audit/tree_files.hpp"
#include "gpu/kind.hpp"
#include "platform/compilers.hpp"

namespace bld::audit {
namespace {

// glibc's, and what compilers link of their own accord. The rest of a compiler's own lie in its folder.
constexpr std::string_view kRuntimeArchives =
    "libc.a libc_nonshared.a libm.a libm-*.a libmvec.a libmvec_nonshared.a libdl.a libpthread.a libpthread_nonshared.a "
    "librt.a libutil.a libresolv.a libanl.a libg.a libmcheck.a libBrokenLocale.a libc++*.a libclang_rt.*";

}  // namespace

HostInputs::HostInputs(const VariantInput& input) : input_(input), allowed_(words(kRuntimeArchives)) {
  append(allowed_, input.host_libraries);
  for (const gpu::Kind* kind : gpu::kinds()) append(allowed_, kind->runtime);
}

bool HostInputs::is_declared(const fs::path& archive) const {
  const bool of_host = archive.string().starts_with("/usr/") || archive.string().starts_with("/lib");
  if (!of_host || has_text(archive.string(), "/lib/gcc/") || os::is_within(archive, input_.root)) return true;
  return matching_glob(allowed_, archive.filename()) != nullptr ||
         std::ranges::any_of(input_.dependencies, [&](const Provider& provider) {
           return provider.has_own_prefix() && os::is_within(archive, fs::weakly_canonical(provider.prefix));
         });
}

void HostInputs::check_archives(const std::string& file, const Call& call) {
  for (const std::string& archive : call.archives) {
    if (is_declared(archive) || !reported_.insert(archive).second) continue;
    findings_.push_back({Finding::Severity::kError,
                         "links",
                         file,
                         fmt::format("is linked with the host's {}; add a package that has it to Requires, or list {} "
                                     "under host_libraries in build.yaml\n  as in: {}",
                                     archive, fs::path(archive).filename().string(), call.command()),
                         {{"call", call.command()}}});
  }
}

// A probe of configure may have read it, so it counts only where a call for installed code names its folder.
void HostInputs::check_headers(const std::string& file, const Call& call) {
  for (const auto& [header, dependency] : input_.bypassed_headers) {
    for (const std::string& option : call.options) {
      const size_t slash = option.find('/');
      if (!(option.starts_with("-I/") || option.starts_with("-isystem")) || slash == std::string::npos) continue;
      if (!os::is_within(header, os::absolute_path(option.substr(slash))) || !reported_.insert(dependency).second)
        continue;
      findings_.push_back({Finding::Severity::kError,
                           "links",
                           file,
                           fmt::format("was compiled with the host's {}, and its dependency {} has that header; put a "
                                       "folder below ${}_ROOT/include in place of {}",
                                       header, dependency, variable_stem(dependency), option),
                           {{"call", call.command()}, {"flag", option}}});
    }
  }
}

void HostInputs::check(const std::string& file, const Origin& origin) {
  if (origin.link != nullptr) check_archives(file, *origin.link);
  for (const Call* unit : origin.units) check_headers(file, *unit);
}

void HostInputs::check_linker_calls(const std::vector<Call>& calls) {
  for (const Call& call : calls) {
    if (platform::compiler_family(call.compiler) == shim_format::Family::kBinutils) check_archives("", call);
  }
}

}  // namespace bld::audit
