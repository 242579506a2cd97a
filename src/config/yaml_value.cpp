#include <fmt/format.h>

#include <charconv>

#include "config/yaml.hpp"

namespace bld::config {

std::string YamlValue::source_line() const {
  constexpr size_t kLongest = 300;
  const auto index = static_cast<size_t>(place.line - 1);
  return file_lines && index < file_lines->size() ? (*file_lines)[index].substr(0, kLongest) : "";
}

Error YamlValue::error(const std::string& message) const { return Error::usage(message).at(place, source_line()); }

Error YamlValue::wrong_type(std::string_view expected) const {
  const std::string found = type == Type::kNull   ? "nothing"
                            : type == Type::kList ? "a list"
                            : type == Type::kMap  ? "a map"
                                                  : "'" + scalar + "'";
  return error(fmt::format("{} takes {}, not {}", label.empty() ? "the file" : "'" + label + "'", expected, found));
}

const KeyReaders::mapped_type& YamlValue::reader_in(const KeyReaders& readers) const {
  if (readers.contains(scalar)) return readers.at(scalar);
  Strings known;
  for (const auto& reader : readers) known.push_back(reader.first);
  const std::string nearest = did_you_mean(scalar, known);
  throw error(fmt::format("unknown key '{}'{}", scalar, label.empty() ? "" : " under '" + label + "'"))
      .hint(nearest.empty() ? "the keys are " + join(known, ", ") : nearest);
}

void YamlValue::read_keys(const KeyReaders& readers) const {
  for (const auto& [key, value] : fields()) key.reader_in(readers)(value);
}

const std::string& YamlValue::text() const {
  if (type == Type::kMap) throw wrong_type("text").hint("put text in quotes if it holds ': ' or starts with '{'");
  if (type == Type::kNull) throw wrong_type("text").hint("give it a value, or remove it; empty text is written ''");
  if (type != Type::kText) throw wrong_type("text");
  return scalar;
}

std::optional<bool> YamlValue::as_boolean() const {
  if (contains(Strings{"true", "yes", "on"}, to_lower(scalar))) return true;
  if (contains(Strings{"false", "no", "off"}, to_lower(scalar))) return false;
  return std::nullopt;
}

bool YamlValue::boolean() const {
  if (scalar == "1" || scalar == "0") return scalar == "1";
  if (const auto value = as_boolean()) return *value;
  throw wrong_type("true or false");
}

int YamlValue::integer(int least, int most) const {
  int value = 0;
  const char* end = scalar.data() + scalar.size();
  const auto parsed = std::from_chars(scalar.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || value < least || value > most) {
    throw wrong_type(fmt::format("a whole number from {} to {}", least, most));
  }
  return value;
}

std::vector<YamlValue> YamlValue::list() const {
  if (type == Type::kNull) return {};
  return type == Type::kList ? items : std::vector<YamlValue>{*this};
}

std::vector<YamlValue> YamlValue::word_list() const {
  std::vector<YamlValue> result;
  for (const YamlValue& item : list()) {
    if (item.type != Type::kText) throw item.wrong_type("a list of words");
    for (auto& word : words(item.scalar, ", \t\n")) {
      result.push_back({Type::kText, std::move(word), {}, label, item.place, file_lines});
    }
  }
  return result;
}

std::vector<Field> YamlValue::fields() const {
  if (type != Type::kMap && type != Type::kNull) throw wrong_type("lines of the form 'key: value'");
  std::vector<Field> result;
  std::vector<Field> merged;
  std::map<std::string, int> first_lines;
  for (size_t i = 0; i + 1 < items.size(); i += 2) {
    const YamlValue& key = items[i];
    if (key.type != Type::kText) throw key.error("a key must be a word");
    const auto [first, is_new] = first_lines.emplace(key.scalar, key.place.line);
    if (!is_new) {
      throw key.error(fmt::format("duplicate key '{}'", key.scalar))
          .hint(fmt::format("merge it with the one on line {}", first->second));
    }
    if (key.scalar != "<<") {
      result.push_back({key, items[i + 1]});
      continue;
    }
    for (const YamlValue& other : items[i + 1].list()) append(merged, other.fields());
  }
  for (Field& field : merged) {
    if (first_lines.emplace(field.key.scalar, 0).second) result.push_back(std::move(field));
  }
  return result;
}

}  // namespace bld::config
