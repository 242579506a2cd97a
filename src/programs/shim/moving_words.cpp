#include "programs/shim/moving_words.hpp"

#include <algorithm>

namespace bld::shim {
namespace {

// Around a label. No path, argument or source text holds it.
constexpr char kMark = '\1';

}  // namespace

MovingWords::MovingWords(const Words& definitions) : definitions_(definitions.begin(), definitions.end()) {
  for (const std::string& definition : definitions) {
    const std::string label = definition.substr(0, definition.find('='));
    const std::string word = definition.substr(label.size() + 1);
    const bool hash = word.size() == kHashLength && std::ranges::all_of(word, is_hash_digit);
    (hash ? hashes_[word] : others_[word]) = label;
    by_label_[label] = word;
  }
}

std::string MovingWords::mask(std::string_view text, std::set<std::string>* met) const {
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
    if (masked.find(word) == std::string::npos) continue;
    const std::string before = std::move(masked);
    masked.clear();
    text = before;
    for (size_t at = copied = 0; (at = text.find(word, copied)) != std::string_view::npos;) replace(at, word, label);
    masked += text.substr(copied);
  }
  return masked;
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
