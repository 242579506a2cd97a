#pragma once

#include "app/stack.hpp"
#include "cache/publish.hpp"
#include "export/bundle.hpp"
#include "export/tree.hpp"
#include "release/release.hpp"

// Hands installed packages on. Targets are as for Project::installed.
namespace bld::app {

// Some packages, or else a release.
struct Goods {
  explicit Goods(Strings names, std::string release_name = {}, bool closed_too = false)
      : targets(std::move(names)), release(std::move(release_name)), allow_closed(closed_too) {}

  Strings targets;
  std::string release;
  bool allow_closed;  // also the packages that have `readers`
  bool all = false;   // whatever is installed of the targets' plan, with the build dependencies
  fs::path over;      // a deployed root, whose packages an export leaves out
};

// With their run-time dependencies, and the companions that are installed.
cache::PushResult push_to_cache(Project& project, const Goods& goods, cache::PushRequest request);

// Writes `out`/install.sh and `out`/bundle. `url` is where `out` will be served, and may be empty.
exports::Bundle export_bundle(Project& project, const Goods& goods, const fs::path& out, const std::string& url,
                              bool allow_unsandboxed);

// Writes a tar archive or a container image. It fills in the request's targets, helpers and system.
exports::Published export_tree(Project& project, const Goods& goods, exports::TreeRequest request, bool as_image);

// Throws, with all that is wrong, unless every package of the stack is built for every level and is undamaged.
release::Release create_release(const SiteStack& stack, const std::string& name);
// From the binary caches.
void install_release(Project& project, const std::string& name, bool force_relocation);

}  // namespace bld::app
