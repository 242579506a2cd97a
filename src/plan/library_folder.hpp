// Specs for Enterprise Linux and Fedora expect build systems to choose lib64, which they do not on every host.
#pragma once

#include "model/plan.hpp"
#include "os/sysroot.hpp"

namespace bld::plan {

// For the system in an architecture's name, such as the "el" of el8_amd64_gcc12.
bool is_enterprise_linux(const std::string& system);

// The files of the host or image that make CMake and Meson choose another folder.
std::vector<fs::path> other_layout_marks(const os::Sysroot& system);

// What the hash of a compiled package gets, if its build must be led to lib64.
std::optional<HashInput> lib64_input(const std::string& arch, const os::Sysroot& system);
bool is_led_to_lib64(const Package& package);

}  // namespace bld::plan
