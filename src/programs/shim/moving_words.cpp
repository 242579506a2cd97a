#include "programs/shim/moving_words.hpp"

#include <algorithm>

#include "programs/shim/digest.hpp"

namespace bld::shim {
namespace {

// Around a label. No path, argument or source text holds it.
constexpr char kMark = '\1';

}  // namespace

void Content::look_at_text(std::string_view text) {
  names_a_file = names_a_file || has(text, "FILE__") || has(text, "__builtin_FILE") || has(text, "source_location");
  names_the_clock = names_the_clock || has(text, "__TIME__") || has(text, "__DATE__");
  names_its_own_time = names_its_own_time || has(text, "__TIMESTAMP__");
}

MovingWords::MovingWords(const Words& definitions) : definitions_(definitions.begin(), definitions.end()) {
  for (const std::string& definition : definitions) {
    const std::string label = definition.substr(0, definition.find('='));
    const std::string word = definition.substr(label.size() + 1);
    const bool hash = word.size() == kHashLength && std::ranges::all_of(word, is_hash_digit);
    (hash ? hashes_[word] : others_[word]) = label;
    by_label_[label] = word;
    longest_ = std::max(longest_, word.size());
  }
}

std::string MovingWords::mask(std::string_view text, Definitions* met) const {
  std::string masked;
  size_t copied = 0;
  const auto replace = [&](size_t at, const std::string& word, const std::string& label) {
    masked.append(text.substr(copied, at - copied)).append(kMark + label + kMark);
    copied = at + word.size();
    if (met != nullptr) met->insert(label + "=" + word);
  };
  visit_stamps(text, hashes_, [&](size_t at, const auto& hash) { replace(at, hash.first, hash.second); });
  masked += text.substr(copied);
  for (const auto& [word, label] : others_) {
    if (!has(masked, word)) continue;
    const std::string before = std::move(masked);
    masked.clear();
    text = before;
    for (size_t at = copied = 0; (at = text.find(word, copied)) != std::string_view::npos;) replace(at, word, label);
    masked += text.substr(copied);
  }
  return masked;
}

Content MovingWords::read(const std::string& path) const {
  Content content;
  Digest digest;
  const os::Fd file = open_regular_file(path);
  // The end of each piece may be the start of a word, so it is looked at again with the next piece.
  std::string rest;
  for (std::uint64_t at = 0, size = size_of(file); at < size; at += kPieceBytes) {
    rest = mask(rest + read_at(file, at, std::min(size - at, kPieceBytes)), &content.words);
    content.is_text = content.is_text && !has(rest, {"\0", 1});
    if (content.is_text) content.look_at_text(rest);
    const size_t done = rest.size() - std::min(rest.size(), longest_);
    digest.add(std::string_view(rest).substr(0, done));
    rest.erase(0, done);
  }
  content.digest = digest.add(rest).hex();
  return content;
}

Words scratch_words(const Words& texts) {
  constexpr std::array<std::pair<std::string_view, size_t>, 3> kStarts{
      {{"/TryCompile-", 6}, {"cmTC_", 5}, {"/meson-private/tmp", 8}}};
  Words definitions;
  for (const auto& [start, random_letters] : kStarts) {
    for (const std::string& text : texts) {
      const size_t at = text.find(start);
      if (at == std::string::npos || at + start.size() + random_letters > text.size()) continue;
      definitions.push_back("test " + std::to_string(random_letters) + "=" +
                            text.substr(at, start.size() + random_letters));
      break;
    }
  }
  return definitions;
}

std::optional<std::string> MovingWords::successor(std::string_view definition) const {
  const auto word = by_label_.find(definition.substr(0, definition.find('=')));
  return word != by_label_.end() ? std::optional(word->second) : std::nullopt;
}

std::string MovingWords::unmask(std::string_view text) const {
  std::string plain;
  for (bool is_label = false;; is_label = !is_label) {
    const std::string_view piece = text.substr(0, text.find(kMark));
    const auto word = is_label ? by_label_.find(piece) : by_label_.end();
    plain += word != by_label_.end() ? word->second : piece;
    if (piece.size() == text.size()) return plain;
    text.remove_prefix(piece.size() + 1);
  }
}

}  // namespace bld::shim
