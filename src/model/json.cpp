#include "model/json.hpp"

#include <openssl/asn1.h>

#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace bld {
namespace {

unsigned byte_at(std::string_view text, size_t at) {
  return at < text.size() ? static_cast<unsigned char>(text[at]) : 0;
}

bool starts_with_escape(std::string_view text) {
  return byte_at(text, 0) == 0xef && (byte_at(text, 1) & 0xfeU) == 0x9e && (byte_at(text, 2) & 0xc0U) == 0x80;
}

// The length of the well-formed UTF-8 character at the start, or 0.
size_t character_length(std::string_view text) {
  unsigned long code = 0;
  const int length = UTF8_getc(reinterpret_cast<const unsigned char*>(text.data()),
                               static_cast<int>(std::min<size_t>(text.size(), 4)), &code);
  return length > 0 && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? static_cast<size_t>(length) : 0;
}

std::string escape_bytes(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = starts_with_escape(text) ? 0 : character_length(text);
    const unsigned byte = byte_at(text, 0);
    if (length > 0) {
      result += text.substr(0, length);
    } else {
      result += {'\xef', static_cast<char>(0x9cU | byte >> 6U), static_cast<char>(0x80U | (byte & 0x3fU))};
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string unescape_bytes(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const bool escaped = starts_with_escape(text);
    result += escaped ? static_cast<char>((byte_at(text, 1) & 3U) << 6U | (byte_at(text, 2) & 0x3fU)) : text[0];
    text.remove_prefix(escaped ? 3 : 1);
  }
  return result;
}

void map_strings(Json& value, std::string (*convert)(std::string_view), int depth = 0) {
  constexpr int kMostNesting = 200;
  if (depth > kMostNesting) throw Error::failure("values are nested more than {} deep", kMostNesting);
  const auto is_ascii = [](std::string_view text) {
    return std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
  };
  if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    if (!is_ascii(text)) value = convert(text);
  } else if (value.is_array()) {
    for (Json& item : value) map_strings(item, convert, depth + 1);
  } else if (value.is_object()) {
    auto& fields = value.get_ref<Json::object_t&>();
    for (auto& field : fields) map_strings(field.second, convert, depth + 1);
    if (std::ranges::all_of(fields, [&](const auto& field) { return is_ascii(field.first); })) return;
    Json converted = Json::object();
    for (auto& [key, item] : fields) converted[convert(key)] = std::move(item);
    value = std::move(converted);
  }
}

}  // namespace

std::string dump_json(Json value, int indent) {
  map_strings(value, escape_bytes);
  return value.dump(indent) + "\n";
}

Json parse_json(std::string_view text, const std::string& origin) {
  try {
    Json value = Json::parse(text);
    if (text.find('\xef') != std::string_view::npos) map_strings(value, unescape_bytes);
    return value;
  } catch (const Json::exception& error) {
    // Without the library's own name for the error, which stands first in brackets.
    const std::string_view message = error.what();
    throw Error::failure("not valid JSON: {}", message.substr(message.find("] ") + 2)).at({origin});
  } catch (const Error& error) {
    throw error.at({origin});
  }
}

Json parse_stored_json(std::string_view text, const std::string& origin, int newest) {
  Json value = parse_json(text, origin);
  if (!value.is_object() || !value.contains("format") || !value["format"].is_number_integer()) {
    throw Error::failure("the file has no format version, so bld did not write it").at({origin});
  }
  if (value["format"] > newest) {
    throw Error::usage("format {} is newer than this bld reads ({})", value["format"].dump(), newest)
        .at({origin})
        .hint("use a newer bld");
  }
  return value;
}

}  // namespace bld
