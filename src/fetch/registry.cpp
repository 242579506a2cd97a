#include "base/error.hpp"
#include "base/hash.hpp"
#include "fetch/image_parts.hpp"
#include "os/process.hpp"

namespace bld::fetch {
namespace {

// As with Docker, a registry on this machine needs no TLS.
bool is_on_loopback(const std::string& reference) {
  const std::string authority = split(reference, '/').at(2);
  const std::string host = authority.substr(0, authority.rfind(':'));
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

std::string skopeo(const Strings& arguments) {
  if (!os::find_program("skopeo"))
    throw Error::failure("a registry needs skopeo, and it is not in PATH")
        .hint("install the package skopeo, with apt or dnf");
  Strings argv{"skopeo", "--override-os=linux"};
  // It does not start without a policy on signatures. The digest is what bld relies on.
  std::error_code unreadable;
  if (!fs::exists("/etc/containers/policy.json") &&
      !fs::exists(os::get_env("HOME") + "/.config/containers/policy.json", unreadable))
    argv.emplace_back("--insecure-policy");
  const os::Result result = os::run({concat(argv, arguments)});
  if (result.ok()) return result.out;
  throw Error::failure("skopeo failed: " + std::string(trim(result.err)))
      .hint("check the name and the tag; a private registry needs 'skopeo login'");
}

}  // namespace

std::string digest_in(const std::string& reference) {
  constexpr std::string_view kMark = "@sha256:";
  if (!has_text(reference, "@")) return "";
  std::string digest = has_text(reference, kMark) ? reference.substr(reference.find(kMark) + kMark.size()) : "";
  if (!is_sha256(digest)) throw Error::failure("its digest is not @sha256: and 64 hex digits");
  return digest;
}

std::string ask_registry_for_digest(const std::string& reference) {
  Strings arguments{"inspect", "--raw", reference};
  if (is_on_loopback(reference)) arguments.insert(arguments.begin() + 1, "--tls-verify=false");
  return sha256(skopeo(arguments));
}

void pull_image(const std::string& reference, const std::string& digest, const Machine& machine,
                const fs::path& layout) {
  std::string name = reference.substr(0, reference.find('@'));
  name.erase(std::min(name.size(), name.find(':', name.rfind('/'))));
  Strings arguments{"copy", "--quiet", "--remove-signatures", name + "@sha256:" + digest,
                    "oci:" + layout.string() + ":latest"};
  if (is_on_loopback(reference)) arguments.insert(arguments.begin() + 1, "--src-tls-verify=false");
  arguments.insert(arguments.begin(), "--override-arch=" + std::string(machine.in_images));
  skopeo(arguments);
}

}  // namespace bld::fetch
