#include "fetch/url.hpp"

#include <curl/curl.h>
#include <memory>

namespace bld::fetch {
namespace {

using CurlText = std::unique_ptr<char, void (*)(void*)>;

constexpr size_t kNowhere = std::string_view::npos;

bool is_marker(const std::string& option) {
  return option == "no-cmssdt-cache=1" || option == "cmdist-generated=1" || option == "cmsdist-generated=1";
}

std::string without_options(std::string_view url, bool (*is_dropped)(const std::string&)) {
  const size_t mark = url.find('?');
  if (mark == kNowhere) return std::string(url);
  const Strings options = without(split(url.substr(mark + 1), '&'), is_dropped);
  return std::string(url.substr(0, mark)) + (options.empty() ? "" : "?" + join(options, "&"));
}

}  // namespace

Url::Url(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon != kNowhere && is_plain_word(text.substr(0, colon), "+-.")) {
    scheme = to_lower(text.substr(0, colon));
    text.remove_prefix(colon + 1);
    if (text.starts_with("//")) text.remove_prefix(2);
  }
  const size_t mark = text.find('?');
  address = text.substr(0, mark);
  if (mark != kNowhere) options = words(text.substr(mark + 1), "&");
}

std::optional<std::string> Url::option(std::string_view name) const {
  std::optional<std::string> value;
  for (const auto& text : options) {
    const size_t equals = text.find('=');
    if (text.substr(0, equals) == name) value = equals == kNowhere ? "" : text.substr(equals + 1);
  }
  return value;
}

std::string request_url(std::string_view url) {
  return without_options(url, [](const std::string& text) { return text.starts_with("output=/") || is_marker(text); });
}

std::string public_url(std::string_view url) { return recorded_url(without_options(url, is_marker)); }

std::string recorded_url(std::string_view url) { return without_secret_defines(without_credentials(url)); }

std::string local_file_of(std::string_view url) {
  const Url parts(url);
  const size_t path = parts.address.find('/');
  if (parts.scheme != "file" || path == kNowhere) return "";
  return percent_decode(parts.address.substr(path, parts.address.find('#') - path));
}

std::string file_name_of(std::string_view url) {
  const Url parts(url);
  const auto output = parts.option("output");
  const bool named = output && (output->starts_with('/') || parts.is_packed());
  if (!named && parts.is_packed()) return "source.tar.gz";
  const std::string path = named ? *output : percent_decode(parts.address.substr(0, parts.address.find('#')));
  const std::string name = path.substr(path.rfind('/') + 1);
  const bool usable = !name.empty() && name.size() < 200 && !name.starts_with('.') && name.find('\0') == kNowhere;
  return usable && (named || has_text(path, "/")) ? name : "download";
}

std::string percent_decode(std::string_view text) {
  int size = 0;
  const CurlText plain(curl_easy_unescape(nullptr, std::string(text).c_str(), 0, &size), curl_free);
  return {plain.get(), static_cast<size_t>(size)};
}

std::string percent_encode(std::string_view text) {
  const CurlText coded(curl_easy_escape(nullptr, std::string(text).c_str(), 0), curl_free);
  return replace_all(coded.get(), "%2F", "/");
}

}  // namespace bld::fetch
