#pragma once

#include "builder/job.hpp"
#include "builder/machine.hpp"

namespace bld::builder {

// A header that both a dependency and the host have. A compiler finds the host's without any flag.
struct Twin {
  std::string dependency;
  fs::path host;
  fs::path own;  // as the build sees it
};

// Makes the declared dependencies win over the host. Of each that has a twin, all headers get a link in
// `folder`/include, and the libraries in `folder`/lib. The shim has compilers search those before the host's folders.
std::vector<Twin> link_twins(const Job& job, Machine& machine, const Dependencies& visible, const std::string& level,
                             const fs::path& alias, const fs::path& folder);

}  // namespace bld::builder
