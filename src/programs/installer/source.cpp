#include "programs/installer/source.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "os/process.hpp"

namespace bld::installer {

fs::path BundleSource::get(const std::string& name, const fs::path& scratch) const {
  if (download.empty()) {
    fs::path file = fs::path(place) / name;
    if (!fs::is_regular_file(file)) throw Error::failure("the bundle lacks " + name).hint("get the bundle again");
    return file;
  }
  Strings command = download;
  // Some servers take a plus in a path for a blank.
  append(command, {scratch, place + "/" + replace_all(name, "+", "%2B")});
  const os::Result result = os::run({command});
  if (result.ok()) return scratch;
  const std::string_view said = trim(result.err);
  throw Error::failure(
      fmt::format("cannot download bundle/{}: {}", name, said.empty() ? command[0] + " failed" : said));
}

std::string BundleSource::read(const std::string& name, const std::string& digest) const {
  const os::TempDir scratch;
  std::string bytes = os::read_file(get(name, scratch / name));
  if (sha256(bytes) == digest) return bytes;
  throw Error::failure(fmt::format("the digest of bundle/{} differs: it is damaged, or from another export", name))
      .hint("get the bundle again");
}

}  // namespace bld::installer
