#pragma once

#include <nlohmann/json.hpp>

#include "base/machine.hpp"
#include "model/json.hpp"
#include "os/files.hpp"

namespace bld::fetch {

// A folder in the OCI image layout. Damage is thrown.
class OciLayout {
 public:
  static constexpr const char* kTagAnnotation = "org.opencontainers.image.ref.name";

  explicit OciLayout(fs::path folder) : folder_(std::move(folder)) {}
  static bool is_one(const fs::path& folder) { return fs::exists(folder / "oci-layout"); }

  // The descriptor of the manifest for that machine, or else for another. The tag may be empty if there is only one.
  Json choose(const std::string& tag, const Machine& wanted_machine = kThisMachine) const;
  // The file, checked against the descriptor's digest.
  fs::path blob(const Json& descriptor) const;
  Json read(const Json& descriptor) const { return parse_json(os::read_file(blob(descriptor)), blob(descriptor)); }

  // Each returns a descriptor.
  Json add_file(const fs::path& file, const std::string& media_type) const;
  Json add(const Json& document, const std::string& media_type) const;
  // In place of any earlier image of that tag.
  void set_tag(Json manifest, const std::string& tag) const;

 private:
  fs::path folder_;
};

}  // namespace bld::fetch
