#include "plan/library_folder.hpp"

namespace bld::plan {
namespace {

constexpr std::string_view kLabel = "library folder";

}  // namespace

bool is_enterprise_linux(const std::string& system) {
  return contains(words("el slc cc cs rhel centos alma almalinux rocky"), system);
}

std::vector<fs::path> other_layout_marks(const os::Sysroot& system) {
  std::vector<fs::path> marks{"/etc/debian_version", "/etc/arch-release"};
  std::erase_if(marks, [&](const fs::path& mark) { return !fs::exists(system.on_disk(mark)); });
  return marks;
}

std::optional<HashInput> lib64_input(const std::string& arch, const os::Sysroot& system) {
  const std::string name = arch.substr(0, arch.find_first_of("_0123456789"));
  const bool expects_lib64 = is_enterprise_linux(name) || name == "fc" || name == "fedora";
  if (!expects_lib64 || other_layout_marks(system).empty()) return std::nullopt;
  return HashInput{std::string(kLabel), "lib64"};
}

bool is_led_to_lib64(const Package& package) {
  return std::ranges::find(package.inputs, kLabel, &HashInput::label) != package.inputs.end();
}

}  // namespace bld::plan
