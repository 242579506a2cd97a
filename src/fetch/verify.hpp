#pragma once

#include "model/recipe.hpp"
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

// The version numbers that addresses and archives carry in their names.
//
// Someone who changes a spec's version by hand leaves its alternates behind. Each still has its own digest, so only
// its name tells that it holds the old release. Names serve only to refuse an alternate, never to accept a file.

// The numbers of a host, a port or a password are no versions.
size_t start_of_path(const std::string& url);
// The version in the name of an alternate's file or package, if that is not the source's. Otherwise it is empty.
std::string other_version_in_url(const std::string& url, const Source& source);
// The same for an alternate whose name has no version: by its archive's top folder, or else by the folders in its URL.
std::string other_version_in_archive(const fs::path& file, const std::string& url, const Source& source);
// Replaces a version where it stands whole, after the host: "1.2" is not part of "1.2.1" or of "11.2".
std::string with_version(const std::string& url, const std::string& from, const std::string& to);
// Replaces the folder of a series, such as "4.16", "v4.x" or "gtk-4" for 4.16.0.
std::string with_series(std::string url, const std::string& from, const std::string& to);

}  // namespace bld::fetch
