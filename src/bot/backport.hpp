#pragma once

#include "forge/forge.hpp"

namespace bld::bot {

// Carries out what the comments and labels of a merged pull request ask for, and has not been done. It may be repeated,
// or cut short. The caller holds the pull request's lock. Returns the pull requests that it has opened.
std::vector<forge::Id> backport(forge::Forge& forge, const forge::Pull& pull, const std::string& login);

}  // namespace bld::bot
