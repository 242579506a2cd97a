#include "audit/audit.hpp"

#include <fmt/format.h>

#include "audit/call_flags.hpp"
#include "audit/device_code.hpp"
#include "audit/flag_check.hpp"
#include "audit/host_inputs.hpp"
#include "audit/hwcaps.hpp"
#include "audit/instructions.hpp"
#include "audit/links.hpp"
#include "audit/loaded_code.hpp"
#include "audit/paths.hpp"
#include "audit/tree_files.hpp"
#include "base/error.hpp"
#include "elf/host_libraries.hpp"
#include "isa/level.hpp"
#include "model/plan.hpp"
#include "platform/compilers.hpp"

namespace bld::audit {
namespace {

// Such a file has no code of its own.
bool only_links_libraries(const Origin& origin) {
  return origin.link != nullptr && !origin.link->inputs.empty() &&
         std::ranges::all_of(origin.link->inputs, elf::is_named_as_shared_library);
}

// A declaration turns the errors, warnings and undecided ways of a file into a record of what was let through.
void apply_dispatches(std::vector<Finding>& findings, const Strings& dispatches) {
  for (Finding& finding : findings) {
    const std::string* glob = matching_glob(dispatches, finding.file);
    const bool is_undecided = finding.details.contains("reason") && finding.details.at("reason") == "undecided";
    if (glob == nullptr || (finding.severity == Finding::Severity::kAllowed && !is_undecided)) continue;
    if (const auto certain = finding.details.find("certain"); certain != finding.details.end()) {
      finding.message += fmt::format("\n  ## DISPATCHES {} does not excuse it: {}", *glob, certain->second);
      continue;
    }
    if (finding.severity == Finding::Severity::kError) finding.details["grade"] = grade::kAssumed;
    finding.severity = Finding::Severity::kAllowed;
    finding.message = fmt::format("let through by ## DISPATCHES {}: {}", *glob,
                                  finding.message.substr(0, finding.message.find('\n')));
    finding.details["reason"] = "declared";
  }
}

std::vector<Finding> idle_dispatches(const Strings& dispatches, const Strings& names) {
  std::vector<Finding> findings;
  for (const std::string& glob : dispatches) {
    if (std::ranges::any_of(names, [&](const std::string& name) { return glob_match(glob, name); })) continue;
    findings.push_back({Finding::Severity::kWarning, "instructions", glob,
                        "## DISPATCHES names it, and it matches no file; links do not count"});
  }
  return findings;
}

// A folder that we may not enter then gets the finding of a file that cannot be read, and the others are still checked.
Strings files_and_closed_folders(const fs::path& top) {
  const auto is_closed = [](const fs::path& folder) { return ::access(folder.c_str(), R_OK | X_OK) != 0; };
  if (is_closed(top)) throw Error::system("cannot read " + top.string());
  Strings names;
  for (fs::recursive_directory_iterator walk(top), end; walk != end; ++walk) {
    const bool closed = fs::is_directory(walk->symlink_status()) && is_closed(walk->path());
    if (closed) walk.disable_recursion_pending();
    if (closed || fs::is_regular_file(walk->symlink_status())) names.push_back(walk->path().lexically_relative(top));
  }
  std::ranges::sort(names);
  return names;
}

// The instructions of each file, weighed against the calls that made it.
void audit_built_code(const VariantInput& input, const std::vector<Call>& calls, AuditReport& report) {
  const Level& level = parse_level(input.level);
  const Strings names = os::regular_files(input.tree);
  Origins origins(input, calls);
  HostInputs host(input);
  std::set<const Call*> used;
  Strings unexplained;
  Strings unoptimised;
  const Call* unoptimised_example = nullptr;
  const std::vector<CodeFile> files = read_code_files(input.tree, names, level, 1);
  for (const CodeFile& file : files) {
    const Origin origin = file.packed || !file.is_code ? Origin() : origins.of(input.tree / file.name);
    AuditReport own{judge_instructions(file, level, origin, &origins)};
    const std::vector<Finding> native = check_native(file, level, origin);
    if (own.passed() && native.empty()) append(own.findings, check_flags_above(file, level, origin));
    append(own.findings, check_flags_below(file, level, origin));
    apply_dispatches(own.findings, input.dispatches);
    // No declaration covers it: a choice at run time cannot know what the machine that built had.
    if (own.passed()) append(own.findings, native);
    append(report.findings, own.findings);
    if (!file.is_code) continue;

    ++report.code_files;
    host.check(file.name, origin);
    used.insert(origin.units.begin(), origin.units.end());
    if (origin.units.empty() && !only_links_libraries(origin) && !file.packed &&
        matching_glob(input.dispatches, file.name) == nullptr)
      unexplained.push_back(file.name);
    if (const Call* call = unoptimised_call(level, origin)) {
      unoptimised.push_back(file.name);
      if (unoptimised_example == nullptr) unoptimised_example = call;
    }
  }
  std::vector<Finding> loaded = audit_loaded_code(input, files);
  apply_dispatches(loaded, input.dispatches);
  append(report.findings, loaded);

  host.check_linker_calls(calls);
  append(report.findings, host.findings());
  if (!unexplained.empty()) {
    report.findings.push_back({Finding::Severity::kWarning, "flags", "",
                               "no recorded compiler call made " + some_of(unexplained) +
                                   ", so only the instructions are checked; ## DISPATCHES declares a prebuilt file"});
  }
  if (unoptimised_example != nullptr) {
    const std::string call = unoptimised_example->command();
    report.findings.push_back(
        {Finding::Severity::kWarning,
         "optimisation",
         "",
         fmt::format("compiled without optimisation: {}\n  as in: {}", some_of(unoptimised), call),
         {{"call", call}}});
  }
  std::vector<Finding> copies = audit_hwcaps(input.tree, names, level);
  apply_dispatches(copies, input.dispatches);
  append(report.findings, copies);
  append(report.findings, tell_supplied_level(used, input.reads_level));
  append(report.findings, idle_dispatches(input.dispatches, names));

  std::set<std::string> flags;
  for (const Call* call : used) {
    for (const std::string& flag : CallFlags(*call, level).in_effect()) flags.insert(flag);
  }
  report.flags.assign(flags.begin(), flags.end());
}

}  // namespace

Provider Provider::of(const Manifest& manifest, const fs::path& root, const std::string& level) {
  const fs::path prefix = root / manifest.directory();
  const Artifact& artifact = manifest.artifact_for(level);
  return {manifest.name, prefix,    manifest.tree(prefix, level),      artifact.library_dirs,
          false,         &artifact, !manifest.input(kOwnLevel).empty()};
}

Provider Provider::of(const Dependency& system) {
  return {system.name, system.system_prefix, system.system_prefix, {"lib", "lib64"}, true};
}

AuditReport audit_variant(const VariantInput& input) {
  AuditReport report;
  const std::vector<Call> calls = read_calls(input.shim_folder);
  for (const Call& call : calls) {
    report.compiler_calls += platform::compiler_family(call.compiler) != shim_format::Family::kBinutils ? 1 : 0;
    report.cache_hits += call.cache == "hit" ? 1 : 0;
    report.cache_misses += call.cache == "miss" ? 1 : 0;
    report.other_hits += call.cache == "other hit" ? 1 : 0;
    report.other_misses += call.cache == "other miss" ? 1 : 0;
  }
  audit_built_code(input, calls, report);
  append(report.findings,
         audit_device_code(input.tree, os::regular_files(input.tree),
                           {input.level, input.gpu_archs, input.dispatches, 1, input.declared_archs}, calls));
  append(report.findings, audit_links(input));
  append(report.findings, audit_build_paths(input));
  append(report.findings, audit_relocation(input));
  report.settle_grade();
  return report;
}

AuditReport audit_files(const fs::path& folder, const Strings& names, const CodeRequest& request,
                        const VariantInput* installed) {
  const Level& level = parse_level(request.level);
  AuditReport report;
  Strings readable;
  const std::vector<CodeFile> files = read_code_files(folder, names, level, request.jobs);
  for (const CodeFile& file : files) {
    append(report.findings, judge_instructions(file, level, {}, nullptr));
    report.code_files += file.is_code && file.problem.empty() ? 1 : 0;
    if (file.is_code && file.problem.empty() && !file.packed) readable.push_back(file.name);
  }
  if (installed != nullptr) append(report.findings, audit_loaded_code(*installed, files));
  append(report.findings, audit_hwcaps(folder, readable, level));
  apply_dispatches(report.findings, request.dispatches);
  // A file of device code alone holds no code of the host.
  Strings of_devices = names;
  std::erase_if(of_devices, [&](const std::string& name) { return !os::is_readable_file(folder / name); });
  append(report.findings, audit_device_code(folder, of_devices, request, {}));
  report.settle_grade();
  return report;
}

AuditReport audit_path(const fs::path& path, const CodeRequest& request) {
  AuditReport report = fs::is_directory(path) ? audit_files(path, files_and_closed_folders(path), request)
                                              : audit_files(path.parent_path(), {path.filename()}, request);
  if (report.code_files == 0 && report.passed()) {
    report.findings.push_back(
        {Finding::Severity::kWarning, "instructions", "",
         fmt::format("no {} program, library, object or archive is there; links in a folder do not count",
                     parse_level(request.level).machine.title)});
  }
  return report;
}

}  // namespace bld::audit
