#include "model/reads.hpp"

namespace bld {
namespace {

bool implies(const std::string& exact, const std::string& rough) {
  return exact == rough || (rough == state::kPresent && exact != state::kAbsent) ||
         (rough == state::kFolder && exact.starts_with(state::kListing));
}

}  // namespace

std::optional<PackageRead> PackageRead::parse(const std::string& key) {
  const size_t first = key.find(' ');
  const size_t second = key.find(' ', first + 1);
  if (key.starts_with('/') || key.starts_with(kSymbolsKey) || second == std::string::npos) return std::nullopt;
  return PackageRead{key.substr(0, first), key.substr(first + 1, second - first - 1), key.substr(second + 1)};
}

bool states_agree(const std::string& a, const std::string& b) { return implies(a, b) || implies(b, a); }

void add_read(Reads& reads, const std::string& key, const std::string& state) {
  std::string& known = reads.try_emplace(key, state).first->second;
  if (!implies(known, state)) known = implies(state, known) ? state : state::kUnsettled;
}

std::string describe_read(const std::string& key) {
  const auto read = PackageRead::parse(key);
  if (!read) return "the host's " + key.substr(std::min(key.find('/'), key.size()));
  if (read->kind == "files") return "its dependency " + read->package;
  if (read->kind == "source") return read->item + " of " + read->package;
  return read->item == "." ? "the spec folder" : "the spec folder's " + read->item;
}

}  // namespace bld
