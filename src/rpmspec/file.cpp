#include "rpmspec/file.hpp"

#include <fmt/format.h>

#include "rpmspec/pasted.hpp"
#include "rpmspec/syntax.hpp"

namespace bld::rpmspec {

Place Line::place(std::string_view word) const {
  const size_t at = word.empty() ? kNowhere : text.find(word);
  return {file->path, number, at == kNowhere ? 0 : static_cast<int>(at) + 1};
}

File::File(std::string shown_path, std::string tree_name, std::string_view bytes)
    : path(std::move(shown_path)), name(std::move(tree_name)) {
  if (bytes.size() > kFileSizeLimit) {
    throw Error::usage(fmt::format("the file is larger than {} MiB", kFileSizeLimit >> 20U)).at({path});
  }
  if (bytes.find('\0') != kNowhere) {
    throw Error::usage("the file holds zero bytes").at({path}).hint("save it as UTF-8 text, not as UTF-16");
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  text = replace_all(bytes.substr(0, bytes.find_last_not_of(" \t\r\n") + 1), "\r\n", "\n") + "\n";
  const auto line_count = std::ranges::count(text, '\n');
  if (std::ranges::count(text, '\r') >= line_count) {
    throw Error::usage("the lines of this file end with a carriage return (CR) alone")
        .at({path, 1})
        .hint("save it with LF line ends, or pass it through: tr '\\r' '\\n'");
  }
  lines.reserve(static_cast<size_t>(line_count));
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(lines.back().text.size() + 1)) {
    lines.push_back({this, static_cast<int>(lines.size()) + 1, rest.substr(0, rest.find('\n'))});
  }
  references.scan(text);
  if (!find_pasted(text)) return;
  for (const Line& line : lines) {
    if (const auto pasted = find_pasted_in_syntax(line.text))
      throw pasted->error().at({path, line.number, static_cast<int>(pasted->offset) + 1}, shown_line(line.text));
  }
}

}  // namespace bld::rpmspec
