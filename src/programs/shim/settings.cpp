#include "programs/shim/settings.hpp"

#include <algorithm>

namespace bld::shim {
namespace {

struct StandIn {
  std::string path;
  Family family = Family::kGcc;
  std::string real;
};

std::optional<Settings> load_from(const std::string& folder, const std::string& self) {
  using shim_format::Setting;
  const auto bytes = read_regular_file(folder + "/" + std::string(shim_format::kSettingsFile));
  if (!bytes) return std::nullopt;

  Settings settings;
  std::string_view version;
  std::vector<StandIn> stand_ins;
  shim_format::for_each_field<Setting>(*bytes, [&](Setting tag, std::string_view value) {
    if (tag == Setting::kVersion) version = value;
    if (tag == Setting::kFolder) settings.folder = value;
    if (tag == Setting::kLevel) settings.level = value;
    if (tag == Setting::kLevelFlag) settings.level_flags.emplace_back(value);
    if (tag == Setting::kDrop) settings.drop.emplace_back(value);
    if (tag == Setting::kAddedLinkFlag) settings.added_link_flags.emplace_back(value);
    if (tag == Setting::kHeaders) settings.headers = value;
    if (tag == Setting::kCache) settings.caches.emplace_back(value);
    if (tag == Setting::kWord) settings.words.emplace_back(value);
    if (tag == Setting::kEarlierWord) settings.earlier_words.emplace_back(value);
    if (tag == Setting::kIgnored) settings.ignored.emplace_back(value);
    if (tag == Setting::kRecorded) settings.recorded.emplace_back(value);
    if (tag == Setting::kRecordsSources) settings.records_sources = true;
    if (tag == Setting::kTool) settings.tools.emplace_back(value);
    if (tag == Setting::kToolFlag) settings.tool_flags.emplace_back(value);
    if (tag == Setting::kOldName) settings.renames.emplace_back(value, "");
    if (tag == Setting::kNewName && !settings.renames.empty()) settings.renames.back().second = value;
    if (tag == Setting::kStandIn) stand_ins.push_back({std::string(value)});
    if (stand_ins.empty() || value.empty()) return;
    if (tag == Setting::kFamily) stand_ins.back().family = static_cast<Family>(value[0]);
    if (tag == Setting::kReal) stand_ins.back().real = value;
  });
  if (version != shim_format::kVersion) return std::nullopt;

  auto found = std::ranges::find_if(stand_ins, [&](const StandIn& s) { return s.path == self; });
  if (found == stand_ins.end()) {
    found = std::ranges::find_if(stand_ins, [&](const StandIn& s) { return real_path(s.path) == self; });
  }
  if (found == stand_ins.end()) return std::nullopt;
  settings.stand_in = found->path;
  settings.mounted = folder_name(found->path) != settings.folder + "/bin";
  settings.family = found->family;
  settings.real = found->real;
  return settings;
}

}  // namespace

std::optional<Settings> load_settings(const std::string& self) {
  if (auto settings = load_from(std::string(shim_format::kSandboxLink), self)) return settings;
  return load_from(folder_name(folder_name(self)), self);
}

}  // namespace bld::shim
