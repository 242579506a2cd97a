#include "fetch/lock_file.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "fetch/url.hpp"
#include "model/json.hpp"
#include "os/lock.hpp"

namespace bld::fetch {

constexpr int kPinsFormat = 1;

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

void write_pins(const fs::path& file, const Pins& pins) {
  os::write_file(file, std::string(trim(dump_json({{"format", kPinsFormat}, {"sources", pins}}))) + "\n");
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

}  // namespace bld::fetch
