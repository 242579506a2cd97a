#pragma once

#include "os/files.hpp"

namespace bld::fetch {

// How verify_download() words a file that is sound, but another one.
constexpr std::string_view kWrongDigest = "it has another SHA-256";

// The SHA-256 of a compressed file's content, which stays when only the compression changes. Nothing if the file
// is not compressed, or is damaged.
std::optional<std::string> content_digest(const fs::path& file);
// A digest may be that of the file or that of its content.
bool has_digest(const fs::path& file, const std::string& digest);
// Throws, saying what the file is instead, unless it has the digest. If none is given, it must be what its name
// promises: a whole archive, and no web page.
void verify_download(const fs::path& file, const std::string& digest);

}  // namespace bld::fetch
