#include "audit/device_code.hpp"

#include <fmt/format.h>

#include "audit/tree_files.hpp"
#include "gpu/kind.hpp"

namespace bld::audit {
namespace {

// By file. The files of a folder that each hold one architecture count as one unit, under the first one's name.
std::map<std::string, gpu::Units> read_units(const gpu::Kind& kind, const fs::path& folder, const Strings& names) {
  std::map<std::string, gpu::Units> found;
  std::map<fs::path, std::string> first_single;
  for (const auto& name : names) {
    gpu::Units units = kind.read(folder / name);
    if (units.all.empty() && !units.damaged) continue;
    const bool is_single = !units.damaged && units.all.size() == 1 && units.all[0].is_single;
    const std::string owner = is_single ? first_single.emplace(fs::path(name).parent_path(), name).first->second : name;
    if (owner != name) append(found[owner].all[0].codes, units.all[0].codes);
    if (owner == name) found[name] = std::move(units);
  }
  return found;
}

std::vector<Finding> audit_kind(const gpu::Kind& kind, std::map<std::string, gpu::Units>&& files,
                                const CodeRequest& request, bool has_compiled) {
  using Severity = Finding::Severity;
  const Strings archs = kind.own(request.gpu_archs);
  const bool is_declared = !kind.own(request.declared_archs).empty();
  std::vector<Finding> findings;
  Strings holders;
  for (auto& [file, units] : files) {
    const auto tell = [&, &name = file](Severity severity, const std::string& message) -> Finding& {
      return findings.emplace_back(Finding{severity, kind.key, name, message});
    };
    if (!archs.empty() && std::ranges::any_of(units.all, &gpu::Unit::guessed)) {
      tell(Severity::kAllowed, "not audited: a compressed cubin that is so small that it seems to hold no function")
          .details["reason"] = "not-audited";
    }
    std::erase_if(units.all, [](const gpu::Unit& unit) { return unit.hollow; });
    if (units.all.empty() && !units.damaged) continue;
    const std::string* declared = matching_glob(request.dispatches, file);
    if (declared == nullptr || !archs.empty()) holders.push_back(file);
    if (archs.empty()) continue;
    const gpu::Lack lack =
        units.damaged ? gpu::Lack{"its device code cannot be read"} : gpu::missing_device_code(kind, units.all, archs);
    if (lack.text.empty()) continue;
    if (declared != nullptr) {
      tell(Severity::kAllowed, lack.text + "; declared by ## DISPATCHES " + *declared);
    } else if (is_declared) {
      tell(Severity::kError, lack.text + "; compile it with $" + kind.flags_variable);
    } else if (has_compiled && lack.of_machine_code) {
      tell(
          Severity::kError,
          fmt::format("{}\n  hint: pass %{{{}}} to {}, or give the package its own '{}' under 'packages' in build.yaml",
                      lack.text, kind.flags_macro, kind.compiler, kind.list_key()));
    } else {
      tell(Severity::kWarning, lack.text);
    }
  }
  if (archs.empty() && !holders.empty()) {
    findings.push_back({Severity::kWarning, kind.key, "",
                        fmt::format("device code is not checked without {}: {}", kind.option(), some_of(holders))});
  } else if (holders.empty() && is_declared) {
    findings.push_back(
        {Severity::kWarning, kind.key, "", kind.title + " architectures are listed, but no file holds device code"});
  }
  return findings;
}

}  // namespace

std::vector<Finding> audit_device_code(const fs::path& folder, const Strings& names, const CodeRequest& request,
                                       const std::vector<Call>& calls) {
  std::vector<Finding> findings;
  for (const gpu::Kind* kind : gpu::kinds()) {
    const auto is_of_kind = [&](const std::string& source) { return source.ends_with(kind->source_ending); };
    const bool has_compiled = std::ranges::any_of(calls, [&](const Call& call) {
      return call.compiler == kind->compiler || std::ranges::any_of(call.sources, is_of_kind);
    });
    append(findings, audit_kind(*kind, read_units(*kind, folder, names), request, has_compiled));
  }
  return findings;
}

}  // namespace bld::audit
