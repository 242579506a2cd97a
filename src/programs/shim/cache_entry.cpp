#include "programs/shim/cache_entry.hpp"

#include <algorithm>
#include <charconv>

#include "programs/shim/digest.hpp"
#include "programs/shim/files.hpp"

namespace bld::shim {
namespace {

// Shows each text of the entry to `text`, and each list to `size` before its items.
template <class Entry, class Text, class Size>
void visit_entry(Entry& entry, Text&& text, Size&& size) {
  for (auto* field : {&entry.out, &entry.err, &entry.rule_file, &entry.rule}) text(*field);
  size(entry.outputs);
  for (auto& output : entry.outputs) text(output.path), text(output.runs), text(output.size), text(output.digest);
  size(entry.inputs);
  for (auto& input : entry.inputs) text(input.path), text(input.state);
  for (auto* words : {&entry.kept_words, &entry.text_words, &entry.path_words}) {
    size(*words);
    for (auto& word : *words) text(word);
  }
}

// Returns the digest of what it has copied, or nothing if it could not copy all.
std::string copy_bytes(const os::Fd& from, std::uint64_t start, std::uint64_t size, const os::Fd& to) {
  Digest digest;
  for (std::uint64_t done = 0; done < size;) {
    const std::string piece = read_at(from, start + done, std::min(size - done, kPieceBytes));
    if (piece.empty() || !write_bytes(to.get(), piece)) return "";
    digest.add(piece);
    done += piece.size();
  }
  return to ? digest.hex() : "";
}

}  // namespace

void write_cache_entry(const std::string& path, CacheEntry entry, const Words& sources) {
  const os::Fd file = create_file(path);
  if (!file) return;
  for (size_t i = 0; i < sources.size(); ++i) {
    const os::Fd source = open_regular_file(sources[i]);
    entry.outputs[i].size = std::to_string(size_of(source));
    entry.outputs[i].digest = copy_bytes(source, 0, size_of(source), file);
    if (entry.outputs[i].digest.empty()) return remove_file(path);
  }
  std::string index;
  const auto put = [&](const std::string& text) { index.append(std::to_string(text.size())).append(":").append(text); };
  visit_entry(entry, put, [&](const auto& list) { put(std::to_string(list.size())); });
  const std::uint64_t length = index.size();
  index += Digest().add(index).hex();
  if (!write_bytes(file.get(), index.append(reinterpret_cast<const char*>(&length), sizeof length))) remove_file(path);
}

std::optional<CacheEntry> read_cache_entry(const os::Fd& file) {
  constexpr size_t kTrailerBytes = Digest::kLength + sizeof(std::uint64_t);
  if (size_of(file) < kTrailerBytes) return std::nullopt;
  const std::uint64_t end = size_of(file) - kTrailerBytes;
  const auto length = value_at<std::uint64_t>(file, end + Digest::kLength);
  const std::string index = length <= end ? read_at(file, end - length, length) : "";
  if (Digest().add(index).hex() != read_at(file, end, Digest::kLength)) return std::nullopt;
  std::string_view rest = index;
  const auto take = [&](std::string& text) {
    size_t size = 0;
    std::from_chars(rest.begin(), rest.end(), size);
    rest.remove_prefix(rest.find(':') + 1);
    text = rest.substr(0, size);
    rest.remove_prefix(text.size());
  };
  CacheEntry entry;
  visit_entry(entry, take, [&](auto& list) {
    std::string count;
    take(count);
    list.resize(std::strtoul(count.c_str(), nullptr, 10));
  });
  return entry;
}

bool restore_outputs(const os::Fd& file, const CacheEntry& entry, const Words& targets) {
  std::uint64_t start = 0;
  for (size_t i = 0; i < targets.size(); ++i) {
    const CacheEntry::Output& output = entry.outputs[i];
    const std::uint64_t size = std::strtoull(output.size.c_str(), nullptr, 10);
    if (copy_bytes(file, start, size, create_file(targets[i], output.runs == "x" ? 0777 : 0666)) != output.digest) {
      std::for_each_n(targets.begin(), i + 1, remove_file);
      return false;
    }
    start += size;
  }
  return true;
}

}  // namespace bld::shim
