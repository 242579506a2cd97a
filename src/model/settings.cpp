#include "model/settings.hpp"

#include "base/secrets.hpp"

namespace bld {

void learn_secret_defines(const BuildSettings& settings) {
  for (const auto& [name, value] : settings.defines) learn_secret_define(name, value);
  for (const auto& package : settings.packages) {
    for (const auto& [name, value] : package.second.defines) learn_secret_define(name, value);
  }
}

}  // namespace bld
