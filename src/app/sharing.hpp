#pragma once

#include "app/project.hpp"
#include "cache/push.hpp"
#include "export/bundle.hpp"

// Hands installed packages on. Targets are as for Project::installed.
namespace bld::app {

// With their run-time dependencies, and the companions that are installed.
cache::PushResult push_to_cache(Project& project, const Strings& targets, const cache::PushRequest& request);

// Writes `out`/install.sh and `out`/bundle. `url` is where `out` will be served, and may be empty.
exports::Bundle export_bundle(Project& project, const Strings& targets, const fs::path& out, const std::string& url,
                              bool allow_unsandboxed);

}  // namespace bld::app
