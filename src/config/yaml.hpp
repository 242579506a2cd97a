#pragma once

#include <functional>
#include <memory>

#include "model/settings.hpp"

namespace bld::config {

struct Field;
struct YamlValue;
// The keys that a map may have, each with what reads its value.
using KeyReaders = std::map<std::string, std::function<void(const YamlValue&)>>;

// A YAML value that knows where it was written. Scalars stay text, so version 1.10 is not 1.1.
// An accessor throws a usage error if the value has another type. Null counts as an empty list or map.
struct YamlValue {
  enum class Type { kNull, kText, kList, kMap };

  Type type = Type::kNull;
  std::string scalar;
  std::vector<YamlValue> items;  // of a map: keys and values in turn
  std::string label;             // the key that it stands under, for messages
  Place place;
  std::shared_ptr<const Strings> file_lines;

  Error error(const std::string& message) const { return Error::usage(message).at(place, source_line()); }
  // "'label' must be `expected`, not ..."
  Error wrong_type(std::string_view expected) const;
  // For a key: the reader of its value. Throws if it has none.
  const KeyReaders::mapped_type& reader_in(const KeyReaders& readers) const;

  const std::string& text() const;
  std::optional<bool> as_boolean() const;
  bool boolean() const;
  int integer(int least, int most) const;
  // The items of a list; any other value alone.
  std::vector<YamlValue> list() const;
  // The same, with each text cut at commas and blanks.
  std::vector<YamlValue> word_list() const;
  // With `<<` merged in. A repeated key is an error.
  std::vector<Field> fields() const;
  void read_keys(const KeyReaders& readers) const;

  // Calls `check` with the text and `more`, and gives what it throws this value's place.
  auto checked(auto&& check, auto&&... more) const {
    const std::string& value = text();
    try {
      return check(value, more...);
    } catch (const Error& problem) {
      throw problem.at(place, source_line());
    }
  }

  std::string source_line() const;
};

struct Field {
  YamlValue key;
  YamlValue value;
};

YamlValue parse_yaml(std::string_view text, const std::string& file);

}  // namespace bld::config
