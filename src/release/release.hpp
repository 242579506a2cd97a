#pragma once

#include "store/delivery.hpp"

// A release is a folder that appears whole and never changes: its record, its module files, and the list of the
// prefixes that it freezes. The packages stay where they are, and releases share them.
namespace bld::release {

// A build with one of its modules.
struct Member {
  std::string directory;
  Strings presets;
  bool listed = false;  // by the stack; the others' modules are hidden
  std::string version;
  std::string module;  // after the slash
  Macros facts;        // what `release diff` compares

  std::string package() const { return store::package_of(directory); }
  bool operator==(const Member&) const = default;
};

struct Release {
  std::string name;
  std::int64_t created = 0;     // in seconds since 1970
  std::vector<Member> members;  // the listed ones first, and of a package the default first
};

// By prefix, relative to the root.
using Manifests = std::map<std::string, Manifest>;

// Throws unless a new release could have that name.
void check_name(const std::string& name);
// Of `wanted`, only the directory, the presets and `listed` are given.
Release compose(const std::string& name, std::vector<Member> wanted, const Manifests& manifests);

std::string serialize(const Release& release);
Release parse(const std::string& text, const std::string& origin);
// `name` may be "current".
Release read(const store::Store& store, const std::string& name);
// Empty if none is in use.
std::string current_name(const store::Store& store);
// Below the root.
fs::path module_folder(const std::string& name);

// No package is installed or replaced while it lives.
os::FileLock lock(const store::Store& store);
// Throws if the name is taken.
void require_new(const store::Store& store, const std::string& name);
// The caller has a lease on the members and the lock, both from before it read their manifests.
void freeze(const store::Store& store, const Release& release, const Manifests& manifests);
// For packages that have just come from elsewhere. A root that has this very release stays as it is.
void adopt(const store::Store& store, const Release& release);
// Installs the packages of a bundle or a cache, and adopts their release. Returns how many variants were not there yet.
size_t install(const store::Store& store, const store::BundleIndex& index, const store::GetArchive& get,
               const fs::path& launcher);

void use(const store::Store& store, const std::string& name);
// Leaves the packages to `gc`.
void remove(const store::Store& store, const std::string& name);

struct Difference {
  const Member* before = nullptr;  // null if it was added
  const Member* after = nullptr;   // null if it was removed
  std::map<std::string, std::pair<std::string, std::string>> facts;

  const Member& any() const { return after != nullptr ? *after : *before; }
};

// By package. Members with the same presets stand for one another: first those of one version, then the rest in order.
std::vector<Difference> compare(const Release& before, const Release& after);

}  // namespace bld::release
