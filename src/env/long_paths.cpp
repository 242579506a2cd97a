#include "env/long_paths.hpp"

#include <fmt/format.h>

#include <set>

#include "base/error.hpp"

namespace bld::env {
namespace {

// With room for what the variable held before.
constexpr size_t kLongestSearchPath = size_t{124} << 10U;

// Each with its length. Folders that may not exist count only with `possible`.
std::map<std::string, size_t> overlong_paths(const Steps& steps, bool possible) {
  std::map<std::string, size_t> lengths;
  std::set<std::pair<std::string, std::string>> seen;
  for (const Step& step : steps) {
    if (!(possible ? step.prepends() : step.kind == Step::Kind::kPrepend && !step.if_answer)) continue;
    const std::string folder = step.value.text();
    if (seen.emplace(step.name, folder).second) lengths[step.name] += folder.size() + 1;
  }
  std::erase_if(lengths, [](const auto& entry) { return entry.second <= kLongestSearchPath; });
  return lengths;
}

}  // namespace

void fit_search_paths(Steps& steps, const fs::path& root, const fs::path& plain_root) {
  const auto to_shorten = plain_root.empty() ? std::map<std::string, size_t>{} : overlong_paths(steps, true);
  for (Step& step : steps) {
    if (!step.prepends() || !to_shorten.contains(step.name)) continue;
    for (Value::Piece& piece : step.value.pieces) {
      if (!piece.is_variable) piece.text = replace_all(piece.text, root.string() + "/", plain_root.string() + "/");
    }
  }
  const auto overlong = overlong_paths(steps, false);
  if (overlong.empty()) return;
  const auto& [name, length] = *overlong.begin();
  throw Error::failure(fmt::format("{} would have {} characters, and the kernel allows 128 KiB", name, length))
      .hint("use a shorter root, or fewer dependencies");
}

}  // namespace bld::env
