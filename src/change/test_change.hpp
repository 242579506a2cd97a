#pragma once

#include "change/outcome.hpp"
#include "config/config.hpp"
#include "engine/executor.hpp"

namespace bld::change {

struct Request {
  std::string base;
  std::string head = "HEAD";
  Strings with;
  Strings packages;  // empty: those of the key `ci`, or else every spec
  std::string out;
  std::string url;  // where `out` will be served
  bool bench = false;
  bool allow_network = false;
  bool public_sources = false;  // the change may fetch only from public addresses, and from where the base does
  bool no_cutoff = false;
  // Gets the base's settings. If it is empty, or what it returns, builds run here.
  std::function<engine::MakeExecutor(const config::Config&)> executor;
};

// Builds both sides, and writes the reports and the bundle. What the change does wrong is in the result; bad usage, or
// a base that cannot be loaded, throws.
Outcome test_change(const config::Options& given, const Request& request,
                    const std::function<void(const Event&)>& show);

}  // namespace bld::change
