#include "os/replace.hpp"

#include <algorithm>
#include <utility>

#include "base/path_forms.hpp"

namespace bld::os {
namespace {

// Hands out the result in pieces, or nothing if there is no mention.
bool replace_into(std::string_view bytes, const Replacements& list, const std::function<void(std::string_view)>& put) {
  const auto find = [&](const Replacement& one, size_t at) {
    while ((at = find_bytes(bytes, one.from, at)) != std::string_view::npos && one.applies &&
           !one.applies(bytes, at, at + one.from.size()))
      ++at;
    return at;
  };
  std::vector<size_t> next;
  for (const Replacement& one : list) {
    const bool is_first = &one == find_by(list, one.from, &Replacement::from);
    next.push_back(is_first && one.from != one.to ? find(one, 0) : std::string_view::npos);
  }
  size_t done = 0;
  for (auto first = next.begin(); (first = std::ranges::min_element(next)) != next.end() && *first < bytes.size();) {
    const Replacement& one = list[static_cast<size_t>(first - next.begin())];
    put(bytes.substr(done, *first - done));
    put(one.to);
    done = *first + one.from.size();
    for (size_t i = 0; i < next.size(); ++i) next[i] = next[i] < done ? find(list[i], done) : next[i];
  }
  if (done > 0) put(bytes.substr(done));
  return done > 0;
}

}  // namespace

Replacements paired(const Strings& from, const Strings& to) {
  Replacements list;
  for (size_t i = 0; i < from.size(); ++i) list.push_back({from[i], to.at(i)});
  return list;
}

std::string replaced(std::string_view bytes, const Replacements& replacements) {
  std::string result;
  return replace_into(bytes, replacements, [&](std::string_view piece) { result += piece; }) ? result
                                                                                             : std::string(bytes);
}

bool replace_in_file(const fs::path& path, const Replacements& replacements) {
  constexpr size_t kBuffered = 65536;
  const MappedFile old(path);
  std::optional<NewFile> file;
  std::string waiting;
  replace_into(old.bytes(), replacements, [&](std::string_view piece) {
    if (!file) file.emplace(path);
    if (waiting.size() + piece.size() > kBuffered) file->write(std::exchange(waiting, {}));
    piece.size() > kBuffered ? file->write(piece) : void(waiting += piece);
  });
  if (!file) return false;
  file->write(waiting);
  file->commit(mode_of(path));
  return true;
}

}  // namespace bld::os
