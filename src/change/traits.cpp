#include "change/comparisons.hpp"

#include <fmt/format.h>

#include "elf/info.hpp"
#include "elf/sections.hpp"
#include "gpu/kind.hpp"
#include "store/install.hpp"

namespace bld::change {
namespace {

// Hashes, times, process ids and line numbers: every word that holds a digit. The words of a flag count.
std::string without_numbers(std::string_view line) {
  std::string key;
  for (size_t start = 0; start < line.size();) {
    size_t end = start;
    while (end < line.size() && std::isalnum(static_cast<unsigned char>(line[end])) != 0) ++end;
    const std::string_view word = line.substr(start, std::max<size_t>(end - start, 1));
    const bool is_number = word.find_first_of("0123456789") != std::string_view::npos;
    key += is_number && (start == 0 || line[start - 1] != '-' || word.size() > 16) ? "#" : word;
    start += word.size();
  }
  return key;
}

void read_log(const fs::path& log, const std::string& alias, Traits& traits) {
  const auto text = os::read_if_exists(log);
  if (!text) return;
  auto& all = traits.lists["log"];
  for (const auto& raw : lines(*text)) {
    const std::string line(trim(replace_all(raw, alias, "ROOT")));
    if (line.empty() || line.starts_with("bld: ")) continue;
    all.emplace(without_numbers(line), line);
    if (has_text(to_lower(line), "warning:")) traits.lists["warnings"].emplace(without_numbers(line), line);
  }
}

void read_code(const fs::path& file, const FileEntry& entry, Traits& traits) {
  const auto add = [&](const char* kind, const std::string& text) { traits.lists[kind].emplace(text, text); };
  std::string name = entry.path;
  if (const auto info = entry.type == FileEntry::Type::kLibrary ? elf::inspect(file) : std::nullopt) {
    // Without its version, so that a new release shows only the symbols that came or went.
    name = name.substr(0, name.find(".so."));
    name = fs::path(name.ends_with(".so") ? name.substr(0, name.size() - 3) : name).filename();
    if (!info->soname.empty()) add("sonames", info->soname);
    for (const auto& symbol : elf::exported_symbols(file)) add("symbols", name + ": " + symbol);
  }
  for (const gpu::Kind* kind : gpu::kinds()) {
    for (const gpu::Unit& unit : kind->read(file).all) {
      if (unit.hollow) continue;
      for (const gpu::DeviceCode& code : unit.codes) add("device code", name + ": " + kind->name_of(code));
    }
  }
}

Strings missing_from(const std::map<std::string, std::string>& these,
                     const std::map<std::string, std::string>& others) {
  Strings missing;
  for (const auto& [key, text] : these) {
    if (!others.contains(key)) missing.push_back(text);
  }
  return missing;
}

}  // namespace

Traits read_traits(const store::Store& store, const Manifest& manifest, const Artifact& artifact) {
  Traits traits{.size = artifact.size(), .memory = artifact.check_memory};
  for (const char* kind : {"files", "sonames", "symbols", "flags", "device code", "warnings"}) traits.lists[kind];
  for (const FileEntry& entry : artifact.files) {
    if (entry.type == FileEntry::Type::kFolder) continue;
    // Split debug files are named by build id, which differs in every build.
    if (!has_text(entry.path, ".build-id/")) traits.lists["files"].emplace(entry.path, entry.path);
    if (!entry.is_file() || entry.type == FileEntry::Type::kText) continue;
    read_code(store::installed_file(store, manifest, artifact, entry), entry, traits);
  }
  for (const auto& flag : artifact.audit.flags) traits.lists["flags"].emplace(flag, flag);
  for (const Finding& finding : artifact.audit.findings) {
    if (finding.severity != Finding::Severity::kWarning) continue;
    traits.lists["warnings"].emplace(without_numbers(describe(finding)), describe(finding));
  }
  read_log(store.log_folder(manifest.name) / manifest.hash / (artifact.level + ".log"), store.root() / artifact.padding,
           traits);
  return traits;
}

std::vector<Difference> compare_traits(const std::string& package, const std::string& level, const Traits& before,
                                       const Traits& after) {
  std::vector<Difference> found;
  if (before.size != after.size) found.push_back({package, level, "size", {}, {}, before.size, after.size});
  const bool has_logs = before.lists.contains("log") && after.lists.contains("log");
  for (const std::string kind : {"flags", "files", "sonames", "symbols", "device code", "warnings", "log"}) {
    if (!has_logs && (kind == "log" || kind == "warnings")) continue;
    const auto& old_items = before.lists.at(kind);
    const auto& new_items = after.lists.at(kind);
    Difference next{package, level, kind, missing_from(old_items, new_items), missing_from(new_items, old_items)};
    if (!next.removed.empty() || !next.added.empty()) found.push_back(std::move(next));
  }
  if (before.memory > 0 && after.memory > 0) {
    found.push_back({package, level, "memory", {}, {}, before.memory, after.memory});
  }
  return found;
}

}  // namespace bld::change
