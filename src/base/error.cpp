#include "base/error.hpp"

#include <cerrno>
#include <system_error>

#include "base/secrets.hpp"

namespace bld {

std::string Place::str() const {
  if (line == 0) return file;
  if (column == 0) return fmt::format("{}:{}", file, line);
  return fmt::format("{}:{}:{}", file, line, column);
}

Error Error::system(const std::string& message) {
  const int code = errno;
  return failure(message + ": " + std::generic_category().message(code));
}

Error Error::at(Place place, std::string source_line) const {
  Error copy = *this;
  copy.place_ = std::move(place);
  copy.source_line_ = std::move(source_line);
  return copy;
}

Error Error::note(std::string text) const {
  Error copy = *this;
  copy.notes_.push_back(std::move(text));
  return copy;
}

Error Error::hint(std::string text) const {
  Error copy = *this;
  copy.hint_ = std::move(text);
  return copy;
}

std::string Error::render() const {
  std::string text = place_.file.empty() ? "" : place_.str() + ": ";
  text += "error: " + message_ + "\n";
  if (!source_line_.empty()) {
    // Of a very long line, the part around the column.
    constexpr size_t kWidth = 400;
    const size_t before = std::min(static_cast<size_t>(std::max(place_.column - 1, 0)), source_line_.size());
    const size_t start = source_line_.size() > kWidth && before > kWidth / 2 ? before - kWidth / 2 : 0;
    text += fmt::format("{:>5} | {}\n", place_.line, source_line_.substr(start, kWidth));
    if (place_.column > 0) {
      // Tabs stay tabs, so that the caret lines up at any tab width.
      std::string indent = source_line_.substr(start, before - start);
      // An accented letter has several bytes, and one column.
      std::erase_if(indent, [](char c) { return (static_cast<unsigned char>(c) & 0xc0U) == 0x80; });
      for (char& c : indent) c = c == '\t' ? '\t' : ' ';
      text += fmt::format("{:>5} | {}^\n", "", indent);
    }
  }
  for (const auto& note : notes_) text += "note: " + note + "\n";
  if (!hint_.empty()) text += "hint: " + hint_ + "\n";
  learn_secrets_in(source_line_);
  return without_secrets(text);
}

}  // namespace bld
