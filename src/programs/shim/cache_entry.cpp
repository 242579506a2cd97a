#include "programs/shim/cache_entry.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <charconv>

namespace bld::shim {
namespace {

constexpr size_t kDigestLength = 32;

// Shows each text of the entry to `text`, and each list to `size` before its items.
template <class Entry, class Text, class Size>
void visit_entry(Entry& entry, Text&& text, Size&& size) {
  for (auto* field : {&entry.out, &entry.err}) text(*field);
  size(entry.outputs);
  for (auto& output : entry.outputs) text(output.path), text(output.bytes), text(output.runs);
  size(entry.inputs);
  for (auto& input : entry.inputs) text(input.path), text(input.state);
  for (auto* words : {&entry.kept_words, &entry.seen_words}) {
    size(*words);
    for (auto& word : *words) text(word);
  }
}

}  // namespace

std::string quick_digest(std::string_view bytes) {
  XXH128_canonical_t digest;
  XXH128_canonicalFromHash(&digest, XXH3_128bits(bytes.data(), bytes.size()));
  std::string hex;
  for (const unsigned byte : digest.digest) hex += {"0123456789abcdef"[byte >> 4U], "0123456789abcdef"[byte & 15U]};
  return hex;
}

std::string write_cache_entry(const CacheEntry& entry) {
  std::string body;
  const auto put = [&](const std::string& text) { body.append(std::to_string(text.size())).append(":").append(text); };
  visit_entry(entry, put, [&](const auto& list) { put(std::to_string(list.size())); });
  return quick_digest(body) + body;
}

std::optional<CacheEntry> read_cache_entry(std::string_view bytes) {
  if (bytes.size() < kDigestLength || !bytes.starts_with(quick_digest(bytes.substr(kDigestLength))))
    return std::nullopt;
  bytes.remove_prefix(kDigestLength);
  const auto take = [&](std::string& text) {
    size_t length = 0;
    std::from_chars(bytes.begin(), bytes.end(), length);
    bytes.remove_prefix(bytes.find(':') + 1);
    text = bytes.substr(0, length);
    bytes.remove_prefix(text.size());
  };
  CacheEntry entry;
  visit_entry(entry, take, [&](auto& list) {
    std::string count;
    take(count);
    list.resize(std::strtoul(count.c_str(), nullptr, 10));
  });
  return entry;
}

}  // namespace bld::shim
