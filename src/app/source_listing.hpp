#pragma once

#include "model/plan.hpp"
#include "plan/identity.hpp"
#include "store/store.hpp"

// A hash holds one digest for a whole source folder. A listing beside the build's logs tells which file changed.
namespace bld::app {

// Writes nothing unless a source of the package is a folder, and never fails a build.
void save_source_listing(const store::Store& store, const Package& package);

// The files of `input` ("Source0") that differ from those of the build with that hash, each as a change whose label
// is its path. None if either side is no folder, or the listing is gone.
std::vector<plan::Change> changed_source_files(const store::Store& store, const Package& package,
                                               const std::string& input, const std::string& earlier_hash);

}  // namespace bld::app
