#pragma once

#include "env/steps.hpp"

namespace bld::env {

// The comments of a toolfile template that set a variable on some CPU models only:
//   <!-- bld-cpu VENDOR:FAMILY:MODEL[,...] NAME=VALUE -->
// Each step applies if the answer is one of those models. Throws a usage error for a malformed comment.
Steps parse_cpu_rules(std::string_view toolfile, const std::string& origin);

// Asks for the machine's model, and applies the rules of all the package's templates.
Steps cpu_steps(const Manifest& package);

}  // namespace bld::env
