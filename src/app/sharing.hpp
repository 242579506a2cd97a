#pragma once

#include "app/project.hpp"
#include "cache/push.hpp"
#include "export/bundle.hpp"
#include "export/tree.hpp"

// Hands installed packages on. Targets are as for Project::installed.
namespace bld::app {

// Some packages, or else a release.
struct Goods {
  Goods(Strings names = {}) : targets(std::move(names)) {}  // NOLINT(google-explicit-constructor)

  Strings targets;
  std::string release;
  bool allow_closed = false;  // also the packages that have `readers`
  bool all = false;           // whatever is installed of the targets' plan, with the build dependencies
  fs::path over;              // a deployed root, whose packages an export leaves out
};

// With their run-time dependencies, and the companions that are installed.
cache::PushResult push_to_cache(Project& project, const Goods& goods, cache::PushRequest request);

// Writes `out`/install.sh and `out`/bundle. `url` is where `out` will be served, and may be empty.
exports::Bundle export_bundle(Project& project, const Goods& goods, const fs::path& out, const std::string& url,
                              bool allow_unsandboxed);

// Writes a tar archive or a container image. It fills in the request's targets, helpers and system.
exports::Published export_tree(Project& project, const Goods& goods, exports::TreeRequest request, bool as_image);

}  // namespace bld::app
