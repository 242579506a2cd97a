#include "os/sysroot.hpp"

namespace bld::os {

Sysroot::Sysroot(fs::path image, const std::vector<fs::path>& own) : image_(std::move(image)) {
  for (const fs::path& folder : is_image() ? own : std::vector<fs::path>())
    append(own_, {folder, fs::weakly_canonical(folder)});
  if (!is_image() || !is_readable_file(image_ / "bin/bash")) return;
  machine_ = machine_of_elf(MappedFile(image_ / "bin/bash").bytes());
  if (machine_ == nullptr) machine_ = &kOtherMachine;
}

fs::path Sysroot::on_disk(const fs::path& seen) const {
  const auto holds_it = [&](const fs::path& folder) { return is_within(seen, folder); };
  return !is_image() || std::ranges::any_of(own_, holds_it) ? seen : image_ / seen.relative_path();
}

fs::path Sysroot::seen(const fs::path& on_disk) const {
  return is_image() && is_within(on_disk, image_) ? absolute_path("/" / on_disk.lexically_relative(image_)) : on_disk;
}

bool Sysroot::leads_to_own(const fs::path& seen) const {
  return std::ranges::any_of(own_, [&](const fs::path& folder) { return is_within(folder, seen); });
}

bool Sysroot::has_program(const std::string& name, const std::string& search_path) const {
  return std::ranges::any_of(split(search_path, ':'),
                             [&](const auto& folder) { return find_program(name, on_disk(folder)).has_value(); });
}

}  // namespace bld::os
