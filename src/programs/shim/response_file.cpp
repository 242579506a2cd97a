#include "programs/shim/response_file.hpp"

#include <cctype>

namespace bld::shim {
namespace {

// A file may name itself.
constexpr int kMostResponseFiles = 200;

// As gcc reads it: both kinds of quotes group, and a backslash escapes anywhere.
Words split_response(std::string_view text) {
  Words words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < text.size() && text[i] != '\0'; ++i) {
    const char c = text[i];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (c == '\\') {
      if (++i < text.size()) words.back() += text[i];
    } else if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '\'' || c == '"')) {
      quote = c;
    } else {
      words.back() += c;
    }
  }
  return words;
}

// The file that arguments[at] names, if any, and how many arguments say so.
std::pair<std::string, size_t> response_file_at(const Words& arguments, size_t at, Family family) {
  const std::string& word = arguments[at];
  if (family != Family::kNvcc) return {word.starts_with('@') ? word.substr(1) : "", 1};
  for (const std::string_view name : {"--options-file", "-optf"}) {
    if (word == name && at + 1 < arguments.size()) return {arguments[at + 1], 2};
    if (word.starts_with(name) && word[name.size()] == '=') return {word.substr(name.size() + 1), 1};
  }
  return {"", 1};
}

}  // namespace

Words open_response_files(const Words& arguments, Family family) {
  Words result = arguments;
  int opened = 0;
  for (size_t at = 0; at < result.size();) {
    const auto [file, width] = response_file_at(result, at, family);
    const auto text = file.empty() ? std::nullopt : read_regular_file(file);
    if (!text) {
      ++at;
      continue;
    }
    if (++opened > kMostResponseFiles) return arguments;
    const Words words = split_response(*text);
    const auto first = result.begin() + static_cast<std::ptrdiff_t>(at);
    result.insert(result.erase(first, first + static_cast<std::ptrdiff_t>(width)), words.begin(), words.end());
  }
  return result;
}

std::string response_text(const Words& arguments) {
  std::string text;
  for (const std::string& word : arguments) {
    text += '"';
    for (const char c : word) {
      if (c == '"' || c == '\\') text += '\\';
      text += c;
    }
    text += "\"\n";
  }
  return text;
}

}  // namespace bld::shim
