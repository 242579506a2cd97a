#pragma once

#include <optional>

#include "base/secrets.hpp"
#include "base/text.hpp"

namespace bld::fetch {

// A source's URL, cut where cmsdist cuts it: scheme://address?name=value&...
struct Url {
  std::string scheme;   // in lower case; empty if there is none
  std::string address;  // up to the question mark
  Strings options;

  explicit Url(std::string_view text);
  // The last one of that name, not decoded.
  std::optional<std::string> option(std::string_view name) const;
  bool is_git() const { return scheme == "git" || scheme.starts_with("git+"); }
  bool is_local() const { return scheme == "file" || scheme == "git+file"; }
  // bld makes the archive itself.
  bool is_packed() const { return is_git() || scheme == "pip"; }
};

// What the server is asked for: without output=/NAME and cmsdist's markers.
std::string request_url(std::string_view url);
// What a pin is kept under and a manifest shows: without credentials and cmsdist's markers.
std::string public_url(std::string_view url);
// How a manifest names a source: without credentials.
std::string recorded_url(std::string_view url);
// The path of a file: URL, or nothing.
std::string local_file_of(std::string_view url);
// The name of the file that a URL stands for. Safe as one path component.
std::string file_name_of(std::string_view url);
std::string percent_decode(std::string_view text);
// For a path: slashes stay.
std::string percent_encode(std::string_view text);

}  // namespace bld::fetch
