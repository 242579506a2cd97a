// The static program in a bundle. Its install.sh starts it, and has the interface for users.

#include <fmt/format.h>
#include <openssl/crypto.h>

#include "os/interrupt.hpp"
#include "programs/installer/area.hpp"
#include "release/release.hpp"
#include "store/current.hpp"

namespace bld::installer {
namespace {

std::string next_steps(const store::BundleIndex& index, const fs::path& target, size_t added) {
  const auto path = [&](const fs::path& name) { return shell_quote((target / name).string()); };
  if (!index.release.empty()) {
    const std::string name = release::parse(index.release, store::kBundleIndex).name;
    return fmt::format("The release {} is installed. Next, run:\n  module use {}\n", name,
                       path(release::module_folder(name)));
  }
  std::string text =
      fmt::format("{} {} {}installed in {}\n", join(index.targets, ", "), index.targets.size() == 1 ? "is" : "are",
                  added == 0 ? "already " : "", target.string());
  if (fs::exists(target / kToolfileFolder)) text += fmt::format("Toolfiles: {}\n", path(kToolfileFolder));
  text += fmt::format("Modules:   module use {}\nIn csh:    source {}\nNext, run:\n  . {}\n",
                      path(store::module_folder(store::Store(target), index.entries.empty()
                                                                          ? split(index.deployed.begin()->first, '/')[0]
                                                                          : index.entries[0].manifest.arch)),
                      path("env.csh"), path("env.sh"));
  return index.example.empty() ? text : text + "  " + index.example + "\n";
}

// PLACE DOWNLOAD-COMMAND INDEX-SHA256 TARGET FORCE-RELOCATION CHECK-HOST
void install_bundle(const Strings& arguments) {
  if (arguments.size() != 6) throw Error::usage("this program is part of a bundle").hint("run the bundle's install.sh");
  const AreaRequest request{{arguments[0], words(arguments[1])},
                            os::absolute_path(arguments[3]),
                            arguments[4] == "yes",
                            arguments[5] == "yes"};
  const store::BundleIndex index =
      store::read_bundle_index(request.source.read(store::kBundleIndex, arguments[2]), store::kBundleIndex);
  const size_t added = make_area(index, request);
  std::fputs(next_steps(index, request.target, added).c_str(), stdout);
}

}  // namespace
}  // namespace bld::installer

int main(int argc, char** argv) {
  // The host's openssl.cnf is for its own libcrypto, and may name modules.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  bld::os::catch_interrupts();
  try {
    bld::installer::install_bundle({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& thrown) {
    const auto* known = dynamic_cast<const bld::Error*>(&thrown);
    const bld::Error error = known != nullptr ? *known : bld::Error::failure(thrown.what());
    std::fputs(error.render().c_str(), stderr);
    return static_cast<int>(error.kind());
  }
}
