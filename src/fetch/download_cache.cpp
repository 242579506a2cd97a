#include "fetch/download_cache.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/hash.hpp"
#include "fetch/url.hpp"
#include "fetch/verify.hpp"
#include "model/json.hpp"
#include "os/lock.hpp"

namespace bld::fetch {
namespace {

constexpr int kPinsFormat = 1;

std::string url_key(const std::string& url) { return sha256(public_url(url)).substr(0, 32); }

void write_pins(const fs::path& file, const Pins& pins) {
  os::write_file(file, std::string(trim(dump_json({{"format", kPinsFormat}, {"sources", pins}}))) + "\n");
}

}  // namespace

Pins read_pins(const fs::path& file) {
  const auto text = os::read_if_exists(file);
  if (!text) return {};
  const auto bad = [&](const std::string& what) {
    return Error::usage(what).at({file}).hint("mend the file, or delete it and run 'bld lock'");
  };
  Json json;
  try {
    json = parse_stored_json(*text, file, kPinsFormat);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::kUsage) throw;
    throw bad(has_text(*text, "<<<<<<<")   ? "the file holds the marks of a merge conflict"
              : has_text(*text, {"\0", 1}) ? "the file is binary, or UTF-16 text"
              : trim(*text).empty()        ? "the file is empty"
                                           : error.what());
  }
  if (!json.contains("sources") || !json["sources"].is_object()) throw bad("\"sources\" must map URLs to digests");
  Pins pins;
  for (const auto& item : json["sources"].items()) {
    const std::string digest = item.value().is_string() ? to_lower(trim(item.value().get<std::string>())) : "";
    if (!is_sha256(digest)) throw bad(fmt::format("the digest of {} is not a SHA-256", public_url(item.key())));
    pins[public_url(trim(item.key()))] = digest;
  }
  return pins;
}

void write_lock_file(const Settings& settings, const std::vector<UsedSource>& sources) {
  if (settings.lock_file.empty()) {
    throw Error::usage("there is no place for bld.lock").hint("make a build.yaml; bld.lock is written beside it");
  }
  const os::FileLock lock(settings.cache_dir / "downloads/locks/bld.lock");
  Pins pins = read_pins(settings.lock_file);
  for (const auto& source : sources) {
    if (!source.sha256.empty()) pins[public_url(source.url)] = source.sha256;
  }
  write_pins(settings.lock_file, pins);
}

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
  if (!is_sha256(digest)) return {};
  return mapped(os::entries_of(folder_ / "origins" / digest), os::read_or_empty);
}

void DownloadCache::add_origin(const std::string& digest, const std::string& url, const std::string& release) const {
  os::write_file(folder_ / "origins" / digest / url_key(url), release);
}

std::optional<std::string> DownloadCache::pin_of(const std::string& url) const {
  const Pins pins = read_pins(pin_file(url));
  return pins.empty() ? std::nullopt : std::optional(pins.begin()->second);
}

void DownloadCache::pin(const std::string& url, const std::string& digest) const {
  write_pins(pin_file(url), {{public_url(url), digest}});
}

fs::path DownloadCache::pin_file(const std::string& url) const { return folder_ / "pins" / (url_key(url) + ".json"); }
fs::path DownloadCache::lock_file(const std::string& url) const { return folder_ / "locks" / url_key(url); }
fs::path DownloadCache::work_folder(const std::string& url) const { return folder_ / "work" / url_key(url); }

}  // namespace bld::fetch
