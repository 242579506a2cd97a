#include "trace/memo.hpp"

#include <charconv>

#include "base/error.hpp"
#include "base/hash.hpp"

namespace bld::trace {
namespace {

constexpr std::string_view kMemoHeader = "bld-memo 1\n";
constexpr size_t kMemoDigestLine = 65;
// Of entries that this run did not use, no more bytes than this are kept.
constexpr size_t kMemoSpareBytes = size_t{2} << 20U;

}  // namespace

std::string pack_fields(const Strings& fields) {
  std::string text;
  for (const auto& field : fields) text.append(std::to_string(field.size())).append(":").append(field);
  return text;
}

Strings unpack_fields(std::string_view text) {
  Strings fields;
  while (!text.empty()) {
    size_t length = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), length);
    text = std::string_view(end, text.end());
    if (error != std::errc() || !text.starts_with(':') || length >= text.size()) return {};
    fields.emplace_back(text.substr(1, length));
    text.remove_prefix(length + 1);
  }
  return fields;
}

void Memo::load() {
  if (std::exchange(loaded_, true) || ::access(file_.c_str(), R_OK) != 0) return;
  const std::string bytes = os::read_or_empty(file_);
  if (!bytes.starts_with(kMemoHeader) || bytes.size() < kMemoHeader.size() + kMemoDigestLine) return;
  const std::string_view body = std::string_view(bytes).substr(kMemoHeader.size() + kMemoDigestLine);
  if (bytes.compare(kMemoHeader.size(), kMemoDigestLine, sha256(body) + "\n") != 0) return;
  Strings fields = unpack_fields(body);
  for (size_t at = 0; at + 1 < fields.size(); at += 2) entries_[std::move(fields[at])] = {std::move(fields[at + 1])};
}

std::optional<std::string> Memo::find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  load();
  const auto entry = entries_.find(key);
  if (entry == entries_.end()) return std::nullopt;
  entry->second.used = true;
  return entry->second.value;
}

void Memo::store(const std::string& key, std::string value) {
  const std::lock_guard lock(mutex_);
  load();
  entries_[key] = {std::move(value), true};
  changed_ = true;
}

void Memo::save() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(changed_, false)) return;
  std::string body;
  size_t spare = 0;
  for (const auto& [key, entry] : entries_) {
    if (!entry.used) spare += key.size() + entry.value.size();
    if (entry.used || spare <= kMemoSpareBytes) body += pack_fields({key, entry.value});
  }
  // A generator's output may hold an address with a password. A full or read-only cache folder must not stop a plan.
  if_possible([&] { os::write_file(file_, std::string(kMemoHeader) + sha256(body) + "\n" + body, 0600); });
}

}  // namespace bld::trace
