#include "builder/history.hpp"

#include <nlohmann/json.hpp>

#include "model/json.hpp"
#include "os/process.hpp"

namespace bld::builder {
namespace {

constexpr int kHistoryFormat = 1;

fs::path history_file(const BuildSettings& settings, const std::string& package) {
  return settings.cache_dir / "history" / (package + ".json");
}

}  // namespace

History read_history(const BuildSettings& settings, const std::string& package) {
  try {
    const fs::path file = history_file(settings, package);
    const Json json = parse_stored_json(os::read_file(file), file, kHistoryFormat);
    return {json.at("seconds"), json.at("memory")};
  } catch (const std::exception&) {
    return {};
  }
}

void write_history(const BuildSettings& settings, const std::string& package, const History& history) {
  try {
    os::write_file(history_file(settings, package),
                   dump_json({{"format", kHistoryFormat}, {"seconds", history.seconds}, {"memory", history.memory}}));
  } catch (const std::exception&) {
    // See the header.
  }
}

int jobs_that_fit(const BuildSettings& settings, const History& history) {
  if (history.memory == 0) return settings.jobs;
  // Asked once, before our own builds take their share.
  static const std::uint64_t available = os::available_memory();
  return static_cast<int>(
      std::clamp<std::uint64_t>(available / history.memory, 1, static_cast<unsigned>(settings.jobs)));
}

}  // namespace bld::builder
