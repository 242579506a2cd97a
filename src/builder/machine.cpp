#include "builder/machine.hpp"

#include <nlohmann/json.hpp>

#include "base/secrets.hpp"
#include "builder/lineage.hpp"
#include "model/json.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "store/verify.hpp"

namespace bld::builder {
namespace {

constexpr int kHistoryFormat = 1;

fs::path history_file(const BuildSettings& settings, const std::string& package) {
  return settings.cache_dir / "history" / (package + ".json");
}

fs::path shared_compile_cache(const BuildSettings& settings) { return settings.cache_dir / "ccache"; }

}  // namespace

bool has_variant(const Manifest& manifest, const Variant& variant) {
  const Artifact* artifact = manifest.find(variant.level);
  return artifact != nullptr && artifact->key == variant.key;
}

bool has_all_variants(const Manifest& manifest, const Package& package) {
  return std::ranges::all_of(package.variants, [&](const Variant& variant) { return has_variant(manifest, variant); });
}

Dependencies Machine::installed(const Plan& plan, const std::vector<const Package*>& packages) {
  const std::lock_guard lock(mutex_);
  Dependencies dependencies;
  for (const Package* package : packages) {
    if (package->system) {
      dependencies.system.push_back(as_dependency(plan, *package));
      continue;
    }
    if (!installed_.contains(package->name)) {
      std::optional<Manifest> found = store.find(plan.directory(*package));
      if (!found || !has_all_variants(*found, *package)) {
        throw Error::failure("its dependency " + package->name + " is not installed").hint("run bld again");
      }
      store::require_intact(store, found->directory());
      installed_.emplace(package->name, std::move(*found));
    }
    dependencies.packages.push_back(&installed_.at(package->name));
  }
  return dependencies;
}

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
  const Json json{{"format", kHistoryFormat}, {"seconds", history.seconds}, {"memory", history.memory}};
  if_possible([&] { os::write_file(history_file(settings, package), dump_json(json)); });
}

int jobs_that_fit(const BuildSettings& settings, const History& history) {
  if (history.memory == 0) return settings.jobs;
  // Asked once, before our own builds take their share.
  static const std::uint64_t available = os::available_memory();
  return static_cast<int>(
      std::clamp<std::uint64_t>(available / history.memory, 1, static_cast<unsigned>(settings.jobs)));
}

std::vector<fs::path> compile_caches(const BuildSettings& settings, const Package& package) {
  if (!settings.compile_cache) return {};
  const fs::path shared = shared_compile_cache(settings) / package.name;
  const fs::path own = settings.private_compile_cache.empty() ? shared : settings.private_compile_cache / package.name;
  std::error_code failure;
  fs::create_directories(own, failure);
  if (failure) return {};
  // An entry holds what the compiler printed and made.
  if (knows_secrets()) fs::permissions(own, fs::perms::others_all, fs::perm_options::remove, failure);
  return own != shared && fs::is_directory(shared) ? std::vector{own, shared} : std::vector{own};
}

void trim_compile_cache(const BuildSettings& settings, std::uint64_t most_bytes) {
  const fs::path folder = shared_compile_cache(settings);
  const fs::path mark = folder / ".trimmed";
  if (!settings.private_compile_cache.empty() || ::access(folder.c_str(), W_OK) != 0) return;
  // Other runs add and delete meanwhile.
  std::error_code gone;
  if (fs::last_write_time(mark, gone) + std::chrono::hours(24) > fs::file_time_type::clock::now()) return;
  os::write_file(mark, "");
  std::multimap<fs::file_time_type, fs::path, std::greater<>> files;
  for (fs::recursive_directory_iterator walk(folder, fs::directory_options::skip_permission_denied, gone), end;
       walk != end; walk.increment(gone)) {
    if (fs::is_regular_file(walk->symlink_status(gone))) files.emplace(walk->last_write_time(gone), walk->path());
  }
  std::uint64_t bytes = 0;
  for (const auto& [time, file] : files) {
    const std::uint64_t size = fs::file_size(file, gone);
    if (gone || (bytes += size) <= most_bytes) continue;
    fs::remove(file, gone);
    ::rmdir(file.parent_path().c_str());
  }
}

}  // namespace bld::builder
