#include "report/table.hpp"

namespace bld::report {
namespace {

size_t count_characters(std::string_view utf8) {
  const auto starts_one = [](char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80; };
  return static_cast<size_t>(std::ranges::count_if(utf8, starts_one));
}

}  // namespace

std::string format_table(const std::vector<Strings>& rows) {
  std::vector<size_t> widths;
  for (const Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], count_characters(row[i]));
  }
  std::string text;
  for (const Strings& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) line += row[i] + std::string(widths[i] + 2 - count_characters(row[i]), ' ');
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string printable(std::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i).starts_with("\x1b[")) {
      for (i += 2; i < text.size() && (text[i] < '@' || text[i] > '~');) ++i;
    } else if (static_cast<unsigned char>(text[i]) >= ' ' || text[i] == '\t' || text[i] == '\n') {
      result += text[i];
    }
  }
  return result;
}

}  // namespace bld::report
