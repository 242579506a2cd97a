#include "model/manifest_format1.hpp"

#include <nlohmann/json.hpp>

#include "model/manifest.hpp"

namespace bld {
namespace {

// A refused build that was taken over also had its hashes replaced. It is known by having run no section of its own.
bool had_hashes_replaced(const Json& variant) {
  const Json seconds = variant.value("seconds", Json::object());
  const auto has_run = [&](const std::string& phase) { return seconds.contains(phase); };
  const bool was_resumed = has_run("audit") && std::ranges::none_of(words("prep build install post"), has_run) &&
                           !variant.value("files", Json::array()).empty();
  return was_resumed || variant.value("/lineage/history"_json_pointer, "").starts_with("restamped");
}

}  // namespace

void upgrade_format1(Json& manifest) {
  for (Json& variant : manifest.at("variants")) {
    variant["observed"] = variant.value("observed", false) ? "compilers" : "nothing";
    variant["has_replaced_hashes"] = had_hashes_replaced(variant);
    // Its record of reads has gaps, so it is no source for a restamp.
    if (variant.contains("lineage")) variant["lineage"]["recipe"] = "";
  }
}

}  // namespace bld
