#pragma once

#include "app/project.hpp"
#include "env/script.hpp"

namespace bld::app {

// Their run-time closure, dependencies first. Throws if it holds two builds of one package.
std::vector<Manifest> closure_of(const store::Store& store, const std::vector<Manifest>& packages);

// A script that sets up installed packages and their dependencies. With a level, it pins them to it.
std::string environment_script(const store::Store& store, const std::vector<Manifest>& packages, env::Shell shell,
                               const std::string& level);

// The command that runs `argv` on that system, with the user's own files and rights.
Strings command_in(const os::Sysroot& system, const store::Store& store, const Strings& argv);

}  // namespace bld::app
