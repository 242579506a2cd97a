#include "fetch/oci_layout.hpp"

#include <set>

#include "base/error.hpp"
#include "base/hash.hpp"

namespace bld::fetch {
namespace {

std::string tag_of(const Json& descriptor) {
  return descriptor.value("annotations", Json::object()).value(OciLayout::kTagAnnotation, "");
}

bool fits(const Json& descriptor, const Machine& machine) {
  const Json platform = descriptor.value("platform", Json::object());
  return (!platform.contains("architecture") || platform["architecture"] == machine.in_images) &&
         platform.value("os", "linux") == "linux";
}

}  // namespace

fs::path OciLayout::blob(const Json& descriptor) const {
  const std::string digest = descriptor.at("digest");
  const std::string hex = digest.substr(digest.find(':') + 1);
  if (!is_sha256(hex)) throw Error::failure("'{}' is no SHA-256", digest);
  fs::path file = folder_ / "blobs/sha256" / hex;
  if (!fs::is_regular_file(file)) throw Error::failure("it lacks the blob " + digest);
  if (os::sha256_file(file) != hex) throw Error::failure("the blob {} is damaged", digest);
  return file;
}

Json OciLayout::choose(const std::string& tag, const Machine& wanted_machine) const {
  if (!is_one(folder_) || !fs::exists(folder_ / "index.json"))
    throw Error::failure("it is no OCI layout, with oci-layout and index.json");
  const Json index = parse_json(os::read_file(folder_ / "index.json"), folder_ / "index.json");
  std::set<std::string> tags;
  for (const Json& descriptor : index.at("manifests")) tags.insert(tag_of(descriptor));
  const std::string wanted = !tag.empty() ? tag : tags.size() == 1 ? *tags.begin() : "latest";
  if (!tags.contains(wanted)) {
    throw Error::failure("it has no tag '{}'", wanted)
        .hint("write oci:PATH:TAG; the tags are " + some_of({tags.begin(), tags.end()}));
  }
  for (const Machine* machine : {&wanted_machine, kMachines[0], kMachines[1]}) {
    std::vector<Json> open;
    std::ranges::copy_if(index.at("manifests"), std::back_inserter(open),
                         [&](const Json& next) { return tag_of(next) == wanted; });
    for (size_t next = 0; next < open.size(); ++next) {
      if (!fits(open[next], *machine)) continue;
      const Json document = read(open[next]);
      if (document.contains("layers") && fits({{"platform", read(document.at("config"))}}, *machine)) return open[next];
      for (const Json& inner : document.value("manifests", Json::array())) open.push_back(inner);
    }
  }
  throw Error::failure("it is for a machine that bld does not know");
}

Json OciLayout::add_file(const fs::path& file, const std::string& media_type) const {
  const std::string hex = os::sha256_file(file);
  const fs::path place = folder_ / "blobs/sha256" / hex;
  if (!fs::exists(place) || os::sha256_file(place) != hex) os::write_file(place, os::MappedFile(file).bytes());
  return {{"mediaType", media_type}, {"digest", "sha256:" + hex}, {"size", fs::file_size(file)}};
}

Json OciLayout::add(const Json& document, const std::string& media_type) const {
  const os::TempDir scratch;
  os::write_file(scratch / "document", dump_json(document, -1));
  return add_file(scratch / "document", media_type);
}

void OciLayout::set_tag(Json manifest, const std::string& tag) const {
  manifest["annotations"][kTagAnnotation] = tag;
  Json index{{"schemaVersion", 2}, {"manifests", Json::array({std::move(manifest)})}};
  const Json before = parse_json(os::read_if_exists(folder_ / "index.json").value_or("{}"), folder_ / "index.json");
  for (const Json& other : before.value("manifests", Json::array())) {
    if (tag_of(other) != tag) index["manifests"].push_back(other);
  }
  os::write_file(folder_ / "oci-layout", R"({"imageLayoutVersion": "1.0.0"})");
  os::write_file(folder_ / "index.json", dump_json(std::move(index), -1));
}

}  // namespace bld::fetch
