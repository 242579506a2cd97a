#include <sys/stat.h>
#include <algorithm>
#include "base/path_forms.hpp"
#include "base/secrets.hpp"
#include "finish/finish.hpp"
#include "os/replace.hpp"

namespace bld::finish {

void name_real_programs(const fs::path& tree, const std::string& work, const std::map<std::string, std::string>& real) {
  const auto ends_there = [](std::string_view bytes, size_t /*start*/, size_t end) {
    return end == bytes.size() || !is_word_character(bytes[end], "+-_");
  };
  os::Replacements in_text;
  os::Replacements in_data;
  for (auto next = real.rbegin(); next != real.rend(); ++next) {
    const auto& [from, to] = *next;
    in_text.push_back({from, to, ends_there});
    if (to.size() <= from.size()) in_data.push_back({from, std::string(from.size() - to.size(), '/') + to, ends_there});
  }
  for (const auto& name : os::list_tree(tree)) {
    const fs::path path = tree / name;
    const auto status = fs::symlink_status(path);
    if (fs::is_symlink(status) && fs::read_symlink(path).native().starts_with(work)) {
      const std::string target = os::replaced(fs::read_symlink(path).native(), in_text);
      fs::remove(path);
      fs::create_symlink(target, path);
    } else if (fs::is_regular_file(status)) {
      const os::MappedFile file(path);
      if (holds_any(file.bytes(),
                    {work + "/shim/", work + "/files/shim/", work + "/scripts/bin/", work + "/scripts/first/"}))
        os::replace_in_file(path, is_text_around(file.bytes(), work) ? in_text : in_data);
    }
  }
}

void open_unpacked_files(const fs::path& tree, const fs::path& folder, fs::file_time_type build_start) {
  const auto is_private = [](const fs::path& file) { return (os::mode_of(file) & S_IROTH) == 0; };
  const auto is_other = [&](const auto& file) {
    return !is_private(file.second) || fs::last_write_time(file.second) >= build_start;
  };
  std::optional<FilesBySize> unpacked;
  for (const auto& name : os::regular_files(tree)) {
    const fs::path path = tree / name;
    if (!is_private(path)) continue;
    if (!unpacked) unpacked = without(files_by_size({folder}), is_other);
    const os::MappedFile file(path);
    const auto [first, end] = unpacked->equal_range(file.bytes().size());
    const auto is_same = [&](const auto& other) { return os::MappedFile(other.second).bytes() == file.bytes(); };
    if ((fs::last_write_time(path) < build_start || std::any_of(first, end, is_same)) && !holds_secret(file.bytes()))
      fs::permissions(path, fs::perms{(os::mode_of(path) & S_IXUSR) != 0 ? 0755U : 0644U});
  }
}

}  // namespace bld::finish
