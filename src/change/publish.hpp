#pragma once

#include "change/side.hpp"
#include "change/test_change.hpp"

namespace bld::change {

// Makes the folder, and takes out an earlier run's verdict, so that a run that dies leaves none.
void clear_results(const Request& request);
// Writes the bundle, which sets the install command, and then the reports. There may be no `change`.
void publish(Outcome& outcome, Side* change, const std::vector<Event>& events, const Request& request);

}  // namespace bld::change
