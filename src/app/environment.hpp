#pragma once

#include "app/project.hpp"
#include "env/script.hpp"

namespace bld::app {

// A script that sets up an installed package and its dependencies. With a level, it pins them to it.
std::string environment_script(Project& project, const std::string& target, env::Shell shell, const std::string& level);
std::string environment_script(const store::Store& store, const Manifest& package, env::Shell shell,
                               const std::string& level);

}  // namespace bld::app
