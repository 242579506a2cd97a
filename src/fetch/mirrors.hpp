#pragma once

#include "model/settings.hpp"

namespace bld::fetch {

// Where to ask for `url`, in order: its mirrors, then the URL itself. `name` is its name in a mirror folder;
// if empty, folders are left out.
Strings places_for(const std::vector<Mirror>& mirrors, const std::string& url, const std::string& name);

}  // namespace bld::fetch
