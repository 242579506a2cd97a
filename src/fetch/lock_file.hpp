#pragma once

#include "model/source.hpp"

namespace bld::fetch {

// SHA-256 by public_url().
using Pins = std::map<std::string, std::string>;

// The form of bld.lock: {"format": 1, "sources": {URL: SHA-256}}. A missing file has no pins.
Pins read_pins(const fs::path& file);
void write_pins(const fs::path& file, const Pins& pins);

// Merges into settings.lock_file.
void write_lock_file(const Settings& settings, const std::vector<UsedSource>& sources);

}  // namespace bld::fetch
