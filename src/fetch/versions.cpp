#include <regex>
#include "fetch/archive_streams.hpp"
#include "fetch/url.hpp"
#include "fetch/verify.hpp"

namespace bld::fetch {
namespace {

// Every number with a dot, in one spelling: "1.2.0-RC1" and Debian's "1.2~rc1" both give "1.2rc1".
Strings versions_in(const std::string& name) {
  static const std::regex version(
      R"((\d+(?:\.\d+)+)(?:[-.~_]?(rc|alpha|beta|pre)\.?(\d*)(?![a-z])|([a-z]\d*)(?![a-z0-9]))?)");
  const std::string text = to_lower(name);
  Strings found;
  for (std::sregex_iterator match(text.begin(), text.end(), version); match != std::sregex_iterator(); ++match) {
    std::string number = match->str(1);
    while (number.ends_with(".0") && std::ranges::count(number, '.') > 1) number.resize(number.size() - 2);
    found.push_back(number + match->str(2) + match->str(3) + match->str(4));
  }
  return found;
}

Strings versions_in_path(const std::string& url) {
  const std::string shown = public_url(url);
  return versions_in(percent_decode(shown.substr(start_of_path(shown))));
}

// A server's folders may be named after anything, such as "el9.4", so they do not count here.
Strings versions_in_name(const std::string& url) {
  const Url parts(url);
  const Strings of_file = versions_in(file_name_of(url));
  return of_file.empty() && (parts.is_packed() || parts.scheme == "apt") ? versions_in_path(url) : of_file;
}

Strings versions_in_top_folder(const fs::path& file) {
  try {
    ArchiveReader reader(file, ArchiveReader::Mode::kMembers);
    while (archive_entry* entry = reader.next_entry()) {
      const char* path = archive_entry_pathname(entry);
      Strings parts = words(path != nullptr ? path : "", "/");
      std::erase(parts, ".");
      if (parts.size() > 1) return versions_in(parts[0]);
    }
  } catch (const Error&) {
    // A source need not be an archive.
  }
  return {};
}

std::string unless_of_release(const Strings& named, const Source& source) {
  Strings ours = versions_in(source.release.substr(source.release.find(' ') + 1));
  // A second source, or a spec that spells the version in its own way, has the true number in its URL.
  Strings own = versions_in_name(source.url);
  if (own.empty()) own = versions_in_path(source.url);
  if (!own.empty()) ours.push_back(own.back());
  const bool agrees = std::ranges::any_of(named, [&](const std::string& version) { return contains(ours, version); });
  return agrees || named.empty() || ours.empty() ? "" : named.back();
}

}  // namespace

size_t start_of_path(const std::string& url) {
  const size_t scheme = url.find("://");
  return scheme == std::string::npos ? 0 : std::min(url.find('/', scheme + 3), url.size());
}

std::string other_version_in_url(const std::string& url, const Source& source) {
  return unless_of_release(versions_in_name(url), source);
}

std::string other_version_in_archive(const fs::path& file, const std::string& url, const Source& source) {
  if (!versions_in_name(url).empty()) return "";
  const Strings of_top = versions_in_top_folder(file);
  return unless_of_release(of_top.empty() ? versions_in_path(url) : of_top, source);
}

std::string with_version(const std::string& url, const std::string& from, const std::string& to) {
  const std::string quoted = std::regex_replace(from, std::regex(R"(\W)"), R"(\$&)");
  const std::regex whole(R"((^|[^\d.]|\D\.))" + quoted + R"((?!\.?\d))");
  const size_t path = start_of_path(url);
  return url.substr(0, path) + std::regex_replace(url.substr(path), whole, "$01" + replace_all(to, "$", "$$"));
}

std::string with_series(std::string url, const std::string& from, const std::string& to) {
  const size_t path = start_of_path(url);
  Strings old_series = words(from, ".-_+~");
  Strings new_series = words(to, ".-_+~");
  for (size_t parts = std::min(old_series.size(), new_series.size()); parts > 0; --parts) {
    old_series.resize(parts);
    new_series.resize(parts);
    const std::regex folder("([-/_]v?)" + join(old_series, "\\.") + R"((?=(\.x)?/))", std::regex::icase);
    if (std::regex_search(url.substr(path), folder))
      return url.substr(0, path) + std::regex_replace(url.substr(path), folder, "$01" + join(new_series, "."));
  }
  return url;
}

}  // namespace bld::fetch
