#include "fetch/download_cache.hpp"

#include "base/hash.hpp"
#include "fetch/lock_file.hpp"
#include "fetch/url.hpp"
#include "fetch/verify.hpp"

namespace bld::fetch {
namespace {

std::string url_key(const std::string& url) { return sha256(public_url(url)).substr(0, 32); }

}  // namespace

std::optional<fs::path> DownloadCache::find(const std::string& digest, const std::string& name) const {
  if (!is_sha256(digest)) return std::nullopt;
  for (const fs::path& file : os::entries_of(folder_ / "files" / digest)) {
    if (!name.empty() && file.filename() != name) continue;
    if (fs::is_regular_file(file) && has_digest(file, digest)) return file;
    std::error_code read_only;
    fs::remove(file, read_only);
  }
  return std::nullopt;
}

fs::path DownloadCache::add(const fs::path& file, const std::string& digest) const {
  fs::path kept = folder_ / "files" / digest / file.filename();
  fs::create_directories(kept.parent_path());
  fs::rename(file, kept);
  return kept;
}

bool DownloadCache::has_origin(const std::string& digest, const std::string& url) const {
  return is_sha256(digest) && os::is_present(folder_ / "origins" / digest / url_key(url));
}

Strings DownloadCache::releases_with(const std::string& digest) const {
  Strings releases;
  if (!is_sha256(digest)) return releases;
  for (const auto& origin : os::entries_of(folder_ / "origins" / digest))
    releases.push_back(os::read_if_exists(origin).value_or(""));
  return releases;
}

void DownloadCache::add_origin(const std::string& digest, const std::string& url, const std::string& release) const {
  os::write_file(folder_ / "origins" / digest / url_key(url), release);
}

std::optional<std::string> DownloadCache::pin_of(const std::string& url) const {
  const Pins pins = read_pins(pin_file(url));
  if (pins.empty()) return std::nullopt;
  return pins.begin()->second;
}

void DownloadCache::pin(const std::string& url, const std::string& digest) const {
  write_pins(pin_file(url), {{public_url(url), digest}});
}

fs::path DownloadCache::pin_file(const std::string& url) const { return folder_ / "pins" / (url_key(url) + ".json"); }
fs::path DownloadCache::lock_file(const std::string& url) const { return folder_ / "locks" / url_key(url); }
fs::path DownloadCache::work_folder(const std::string& url) const { return folder_ / "work" / url_key(url); }

}  // namespace bld::fetch
