#pragma once

#include "app/stack.hpp"
#include "release/release.hpp"

namespace bld::app {

// Throws, with all that is wrong, unless every package of the stack is built for every level and is undamaged.
release::Release create_release(const SiteStack& stack, const std::string& name);

// From the binary caches.
void install_release(Project& project, const std::string& name, bool force_relocation);

}  // namespace bld::app
