#pragma once

#include <set>

#include "os/lock.hpp"
#include "store/store.hpp"

// A release freezes its prefixes: nothing replaces, relinks or removes them. A build that would have to replace one
// marks it as superseded. From then on the planner gives that package another hash, and so another prefix.
namespace bld::store {

// Below the root: a folder for each release, and a link to one of them.
constexpr const char* kReleaseFolder = "releases";
constexpr const char* kCurrentRelease = "current";
// In a release's folder: its prefixes and earlier names, one a line and relative to the root.
constexpr const char* kFrozenList = "prefixes";
// Making or removing a release holds this lock alone, and installs share it.
constexpr const char* kReleaseLock = ".releases";

// Sorted.
Strings release_names(const Store& store);
// Each with the names of the releases that need it.
std::map<fs::path, Strings> frozen_prefixes(const Store& store);

// Throws if a release has frozen any of these prefixes, after marking those as superseded.
void require_unfrozen(const Store& store, const Strings& directories);
// The same, and no release is made while the lock lives.
os::FileLock lock_unfrozen(const Store& store, const fs::path& directory);

// With those of the upstream roots, whose packages have the hashes that follow from them.
std::set<std::string> superseded_prefixes(const Store& store);
void supersede(const Store& store, const Strings& directories);

}  // namespace bld::store
