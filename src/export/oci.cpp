#include <fmt/format.h>

#include <set>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "env/script.hpp"
#include "export/scratch.hpp"
#include "export/tree.hpp"
#include "fetch/archive_streams.hpp"
#include "fetch/image.hpp"
#include "fetch/oci_layout.hpp"
#include "fetch/verify.hpp"
#include "model/plan.hpp"
#include "os/access.hpp"

namespace bld::exports {
namespace {

// Docker's storage takes 125 layers, and the base image needs some.
constexpr size_t kMostPackageLayers = 96;
constexpr const char* kLayerType = "application/vnd.oci.image.layer.v1.tar+gzip";
constexpr const char* kManifestType = "application/vnd.oci.image.manifest.v1+json";

class ImageWriter {
 public:
  ImageWriter(const TreeRequest& request, fs::path scratch) : request_(request), scratch_(std::move(scratch)) {}

  // With its own layers, which a registry or a container engine may already have.
  void add_base() {
    const fs::path& files = request_.system.image();
    if (const fs::path folder = fetch::layers_of({files}); fs::exists(folder)) {
      const fetch::OciLayout base(folder);
      const Json manifest = base.read(base.choose(""));
      const Json config = base.read(manifest.at("config"));
      for (const Json& layer : manifest.at("layers")) {
        const std::string type = layer.value("mediaType", "");
        layers_.push_back(layout_.add_file(base.blob(layer), has_text(type, "docker") ? kLayerType : type));
      }
      contents_ = config.at("rootfs").at("diff_ids");
      if (config.contains("config") && config["config"].is_object()) settings_ = config["config"];
      return;
    }
    add_layer([&](fetch::Packer& packer) {
      for (const auto& name : os::list_tree(files)) {
        packer.add(files / name, name,
                   {name == "tmp" || name == "var/tmp"
                        ? 01777U
                        : static_cast<unsigned>(fs::symlink_status(files / name).permissions())});
      }
    });
  }

  // `names` are below the staged root, each after its folder.
  void add_part_of_root(const Strings& names) {
    const fs::path top = request_.at.relative_path();
    add_layer([&](fetch::Packer& packer) {
      std::set<fs::path> added;
      std::map<std::string, std::string> first_with;
      for (const auto& name : names) {
        fs::path folder;
        for (const fs::path& part : (top / name).parent_path()) {
          // The base image's own keep their modes.
          if (added.insert(folder /= part).second && !fs::exists(request_.system.image() / folder))
            packer.add(root(), folder, {});
        }
        const fs::path file = root() / name;
        fetch::Packer::Details details{.keeps_file_mode = true};
        // The loader takes two names of one file for one library, so libraries that were two files stay two.
        if (fs::is_regular_file(fs::symlink_status(file)) && fs::file_size(file) > 0) {
          const std::string identity = has_text(name, ".so") ? os::stamp_of(file) : os::sha256_file(file);
          const auto [first, is_new] =
              first_with.try_emplace(fmt::format("{} {}", identity, os::mode_of(file)), top / name);
          if (!is_new) details.same_as = first->second;
        }
        if (added.insert(top / name).second) packer.add(file, top / name, details);
      }
    });
  }

  Published finish(const env::Selection& selection) {
    Macros before{{"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}};
    for (const std::string entry : settings_.value("Env", Json::array()))
      before[entry.substr(0, entry.find('='))] = entry.substr(entry.find('=') + 1);
    Macros variables = env::plain_variables(selection, before);
    // There the baseline's folders would win over a variant's RUNPATH. The entry point sets them by the CPU.
    if (!selection.packages.back()->loader_chooses()) variables["LD_LIBRARY_PATH"] = before["LD_LIBRARY_PATH"];
    settings_["Env"] = Json::array();
    for (const auto& [name, value] : variables) {
      if (!value.empty()) settings_["Env"].push_back(fmt::format("{}={}", name, value));
    }
    settings_["Entrypoint"] = Json::array({request_.at / "entrypoint"});
    settings_["Cmd"] = Json::array({"/bin/bash"});
    const Json config{{"architecture", selection.packages.back()->machine().in_images},
                      {"os", "linux"},
                      {"config", settings_},
                      {"rootfs", {{"type", "layers"}, {"diff_ids", contents_}}}};
    const Json manifest = layout_.add({{"schemaVersion", 2},
                                       {"mediaType", kManifestType},
                                       {"layers", layers_},
                                       {"config", layout_.add(config, "application/vnd.oci.image.config.v1+json")}},
                                      kManifestType);
    layout_.set_tag(manifest, "latest");
    Published published{0, manifest.at("digest")};
    for (const Json& layer : layers_) published.size += layer.at("size").get<std::uint64_t>();
    return published;
  }

  fs::path root() const { return scratch_ / "root"; }

 private:
  void add_layer(const std::function<void(fetch::Packer&)>& fill) {
    const fs::path file = scratch_ / "layer.tar.gz";
    fetch::Packer packer(file, file);
    fill(packer);
    packer.finish();
    layers_.push_back(layout_.add_file(file, kLayerType));
    contents_.push_back("sha256:" + fetch::content_digest(file).value());
  }

  const TreeRequest& request_;
  fs::path scratch_;
  fetch::OciLayout layout_{request_.out};
  Json layers_ = Json::array();
  Json contents_ = Json::array();
  Json settings_ = Json::object();
};

void check_image_request(const std::vector<Manifest>& packages, const TreeRequest& request) {
  for (const Manifest& manifest : packages) {
    if (request.system.is_image() && manifest.image() == packages.back().image()) continue;
    throw Error::usage(fmt::format("{} was not built in the image that would be the container's base", manifest.name))
        .hint("give 'build' and 'export' the same --image");
  }
  if (os::is_present(request.out) &&
      !(fs::is_directory(request.out) && (fs::is_empty(request.out) || fetch::OciLayout::is_one(request.out)))) {
    throw Error::usage(request.out.string() + " exists, and is neither an empty folder nor an OCI layout")
        .hint("choose another --out");
  }
  const std::string top = *request.at.relative_path().begin();
  if (!contains(words("dev proc sys"), top) && request.system.real(request.at) == request.at) return;
  throw Error::usage(fmt::format("in the container, {} is no folder of its own", request.at.string()))
      .hint("choose another --at");
}

}  // namespace

Published write_oci(const store::Store& store, const std::vector<Manifest>& packages,
                    const std::vector<Manifest>& loaded, const TreeRequest& request) {
  check_image_request(packages, request);
  const Scratch scratch(request.out.parent_path());
  ImageWriter image(request, scratch.path());
  const Strings names = stage_root(store, packages, request, image.root());

  // In a large stack, a package's name decides its layer, so that a change touches only that one.
  std::map<std::string, size_t> layer_of;
  for (const Manifest& manifest : packages) {
    const size_t by_name = std::stoul(sha256(manifest.name).substr(0, 8), nullptr, 16) % kMostPackageLayers;
    layer_of.emplace(manifest.directory(), packages.size() <= kMostPackageLayers ? layer_of.size() : by_name);
  }
  std::map<size_t, Strings> layers;
  for (const auto& name : names) {
    Strings parts = split(name, '/');
    parts.resize(4);
    const auto found = layer_of.find(join(parts, "/"));
    layers[found != layer_of.end() ? found->second : kMostPackageLayers].push_back(name);
  }

  std::vector<Manifest> moved;
  moved.reserve(loaded.size());
  for (const Manifest& manifest : loaded)
    moved.push_back(store::Store(image.root()).find(manifest.directory()).value());
  const env::Selection selection = env::Selection::of(moved, request.at);
  os::write_file(image.root() / "env.sh", env::script(env::Shell::kSh, selection));
  os::write_file(image.root() / "entrypoint",
                 fmt::format("#!/bin/bash\nload() {{ . {}; }}\nload\nexec \"$@\"\n",
                             shell_quote((request.at / "env.sh").string())),
                 0755);
  append(layers[kMostPackageLayers], {"entrypoint", "env.sh"});

  image.add_base();
  for (const auto& layer : layers) image.add_part_of_root(layer.second);
  return image.finish(selection);
}

}  // namespace bld::exports
