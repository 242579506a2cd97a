#include <fmt/format.h>
#include <unistd.h>
#include <map>
#include "bot/job.hpp"
#include "os/lock.hpp"

namespace bld::bot {

void copy_plain_files(const fs::path& from, const fs::path& to, const std::string& left_out) {
  for (const auto& name : os::regular_files(from)) {
    if (name == left_out) continue;
    const bool executable = (os::mode_of(from / name) & 0100U) != 0;
    os::write_file(to / name, os::MappedFile(from / name).bytes(), executable ? 0755 : 0644);
  }
}

void delete_old_results(const fs::path& folder, std::chrono::hours most_age, std::uint64_t most_bytes) {
  // Whatever else the folder holds is not the bot's.
  const auto is_numbered = [](const fs::path& path) {
    return path.filename().native().find_first_not_of("0123456789-") == std::string::npos && os::is_real_folder(path);
  };
  std::multimap<fs::file_time_type, fs::path, std::greater<>> tests;
  for (const fs::path& pull : os::entries_of(folder)) {
    for (const fs::path& test : is_numbered(pull) ? os::entries_of(pull) : std::vector<fs::path>()) {
      if (is_numbered(test) && fs::exists(test / "log.txt")) tests.emplace(fs::last_write_time(test), test);
    }
  }
  std::uint64_t bytes = 0;
  for (const auto& [time, test] : tests) {
    const std::string record =
        folder / fmt::format(".bld/{}-{}", test.parent_path().filename().string(), test.filename().string());
    if (os::is_locked(record + ".lock")) continue;
    const bool is_latest = bytes == 0;
    for (const auto& name : os::regular_files(test)) bytes += fs::file_size(test / name) + 1;
    if (time + most_age > fs::file_time_type::clock::now() && (is_latest || bytes <= most_bytes)) continue;
    os::remove_tree(test);
    for (const char* ending : {".json", ".lock"}) fs::remove(record + ending);
    ::rmdir(test.parent_path().c_str());
  }
}

}  // namespace bld::bot
