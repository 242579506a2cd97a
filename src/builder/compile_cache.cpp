#include "builder/compile_cache.hpp"

#include "base/secrets.hpp"
#include "os/files.hpp"

namespace bld::builder {
namespace {

fs::path shared_compile_cache(const BuildSettings& settings) { return settings.cache_dir / "ccache"; }

}  // namespace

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
