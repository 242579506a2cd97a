#include "model/mixing.hpp"

#include <nlohmann/json.hpp>

namespace bld {

void to_json(Json& json, const Mixing& mixing) { json = {{"rule", mixing.rule}, {"why", mixing.why}}; }

void from_json(const Json& json, Mixing& mixing) {
  json.at("rule").get_to(mixing.rule);
  json.at("why").get_to(mixing.why);
}

}  // namespace bld
