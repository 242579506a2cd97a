#pragma once

#include "store/lease.hpp"
#include "store/root_files.hpp"

namespace bld::store {

// Something to take out of the root.
struct Litter {
  std::string kind;  // "package", "link" (to an upstream package), "work" (of an unfinished build) or "logs"
  std::string name;  // of the package
  fs::path path;     // relative to the root
  std::uint64_t bytes = 0;
};

// Chooses what to take out of a root, and takes it out. Builds may run meanwhile: what they use or make stays, and
// one that starts now waits until the choice is carried out. A link to an upstream package is never followed.
class Upkeep {
 public:
  explicit Upkeep(const Store& store);
  ~Upkeep();

  // These prefixes, and with `dependents` all that need them. Throws if anything that stays needs one.
  std::vector<Litter> choose(const std::vector<fs::path>& directories, bool dependents) const;
  // All that no release and no requested package needs. A request counts only for a package's `keep` latest builds.
  std::vector<Litter> garbage(bool keep_build_dependencies, size_t keep) const;
  // Each prefix vanishes whole, and before its dependencies. Ends the use of this object.
  // One that a package which stays has among its earlier names becomes a link.
  // `discard_work` removes a build's work folder, whose layout the store does not know.
  void remove(const std::vector<Litter>& litter, const std::function<void(const fs::path&)>& discard_work,
              const Warn& warn);

 private:
  using Directories = std::set<fs::path>;

  void require_readable(const Directories& leaving) const;
  Directories needs_of(const fs::path& directory, bool build_dependencies) const;
  Directories latest_builds(size_t count) const;
  EarlierNames wanted_names(const std::vector<Litter>& litter) const;
  void mend_links(const EarlierNames& wanted) const;
  std::vector<Litter> as_litter(const Directories& leaving) const;

  const Store& store_;
  std::optional<os::FileLock> alone_;
  std::optional<Leases> leases_;
  std::map<fs::path, Strings> frozen_;
  std::map<fs::path, Manifest> installed_;
  std::map<fs::path, std::string> damaged_;  // with the reason
};

}  // namespace bld::store
