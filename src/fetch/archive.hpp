#pragma once

#include "fetch/limits.hpp"

namespace bld::fetch {

// Unpacks a tar or zip archive, known by its content, as GNU tar would for an ordinary user with umask 022.
// Makes `folder`, and writes nothing outside it. After a failure, what was unpacked so far is still there.
void unpack(const fs::path& archive, const fs::path& folder, const UnpackLimits& limits = {});

// The one folder of an unpacked archive, or else `unpacked`. Hidden files and what macOS adds do not count.
fs::path top_folder_of(const fs::path& unpacked);

// Lays a layer of a container image over `folder`: it obeys whiteouts, leaves out devices, and keeps private modes.
void unpack_layer(const fs::path& archive, const fs::path& folder);

// The same names, contents, links and executable bits always give the same archive. Leaves out `.git`.
// `top_folder` may be empty. The ending of the name picks the compression; an unknown one gives gzip.
void pack(const fs::path& folder, const std::string& top_folder, const fs::path& archive);

// Makes of a wheel, a source archive or a folder what a pip:// source would give. `release` names the file inside.
void pack_as_pip_source(const fs::path& given, const std::string& release, const fs::path& archive);

}  // namespace bld::fetch
