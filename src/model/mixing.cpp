#include "model/mixing.hpp"

#include <nlohmann/json.hpp>

namespace bld {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LevelEvidence, offered, shared, inside, record, linked, configuration,
                                                settings, named_in)

void to_json(Json& json, const Mixing& mixing) {
  json = {{"rule", mixing.rule}, {"why", mixing.why}};
  if (mixing.on_request) json["on_request"] = true;
  if (mixing.needs_machine) json["needs_machine"] = true;
  if (!mixing.evidence.configuration.empty()) json["evidence"] = mixing.evidence;
}

void from_json(const Json& json, Mixing& mixing) {
  mixing = {json.at("rule"), json.at("why"), json.value("on_request", false), json.value("needs_machine", false),
            json.value("evidence", LevelEvidence())};
}

}  // namespace bld
