#pragma once

#include "builder/job.hpp"
#include "builder/machine.hpp"
#include "builder/variant.hpp"
#include "env/toolfiles.hpp"
#include "model/event.hpp"
#include "store/install.hpp"

namespace bld::engine {

using builder::Arrival;

struct Assembly {
  const store::Store& store;
  const Package& package;
  const env::ToolfileTemplates& toolfiles;
  fs::path libexec;
  EventStream& events;
  os::Sysroot system;
};

// Makes the package's prefix of the arrivals, lowest level first, and of the levels of `installed` that can stay. It
// holds each arrival against the baseline, and installs all or, after reporting why, nothing.
// Either has the baseline. The caller holds a lease and the package's lock.
std::optional<Manifest> assemble(const Assembly& assembly, const std::optional<Manifest>& installed,
                                 std::vector<Arrival> arrivals);
// The same for a job's package, from arrivals in any order.
bool assemble(const builder::Job& job, builder::Machine& machine, const std::optional<Manifest>& installed,
              std::vector<Arrival> arrivals);

}  // namespace bld::engine
