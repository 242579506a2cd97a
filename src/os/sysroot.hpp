#pragma once

#include <vector>

#include "base/machine.hpp"
#include "os/files.hpp"

namespace bld::os {

// Where the files of the system that builds see lie on this machine: in place, or below an image's folder.
// No link in that folder leads out of it.
class Sysroot {
 public:
  Sysroot() = default;
  // `own` are the folders of this machine that a build sees beside the image.
  Sysroot(fs::path image, const std::vector<fs::path>& own);

  bool is_image() const { return !image_.empty(); }
  const fs::path& image() const { return image_; }
  // That of its bash. It is kOtherMachine for one that bld does not know.
  const Machine& machine() const { return *machine_; }
  fs::path on_disk(const fs::path& seen) const;
  fs::path seen(const fs::path& on_disk) const;
  // Without links, and as a build sees it.
  fs::path real(const fs::path& path) const { return seen(fs::weakly_canonical(on_disk(path))); }
  // Whether it is a folder on the way to one of `own`.
  bool leads_to_own(const fs::path& seen) const;
  bool has_program(const std::string& name, const std::string& search_path) const;

 private:
  fs::path image_;
  std::vector<fs::path> own_;
  const Machine* machine_ = &kThisMachine;
};

}  // namespace bld::os
