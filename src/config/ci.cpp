#include "config/file.hpp"

namespace bld::config {

CiSettings read_ci_settings(const YamlValue& node, const fs::path& base) {
  constexpr int kLargestPercent = 100000;
  CiSettings ci;
  for (const auto& [key, value] : node.fields()) {
    const std::string& name = key.scalar;
    if (name == "packages") {
      for (const YamlValue& item : value.word_list()) ci.packages.push_back(item.checked(checked_package_name));
    } else if (name == "memory_threshold") {
      ci.memory_threshold = value.integer(0, kLargestPercent);
    } else if (name == "bench") {
      ci.bench = value.boolean();
    } else if (name == "bench_threshold") {
      ci.bench_threshold = value.integer(0, kLargestPercent);
    } else if (name == "testers") {
      ci.testers = read_words(value);
    } else if (name == "signers") {
      ci.signers = read_words(value);
    } else if (name == "archs") {
      for (const YamlValue& item : value.word_list()) ci.archs.push_back(item.checked(checked_arch));
    } else if (name == "results") {
      ci.results = value.checked([&](const std::string& text) { return resolve_path(text, base); });
    } else if (name == "url") {
      ci.url = value.text();
    } else {
      throw key.unknown_key(words("packages memory_threshold bench bench_threshold testers signers archs results url"));
    }
  }
  return ci;
}

}  // namespace bld::config
