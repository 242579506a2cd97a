#pragma once

#include <functional>
#include <optional>

#include "base/machine.hpp"
#include "model/recipe.hpp"
#include "model/settings.hpp"
#include "os/files.hpp"

namespace bld::fetch {

// The folder `images` of the cache folder:
//   <digest>/files/   an image, unpacked, with every link made relative
//   <digest>/oci/     its layers, if it came in layers
//   known/<key>       the digest that one state of a folder, an archive or a reference had

// Unpacks settings.image_source, unless it is there. After an error nothing of it is left.
Image open_image(const Settings& settings, const std::function<void(const std::string&)>& say);
// Nothing unless it has been opened here.
std::optional<Image> find_image(const BuildSettings& settings, const std::string& digest);
// It may not exist.
inline fs::path layers_of(const Image& image) { return image.folder.parent_path() / "oci"; }

// For bld.lock, if the image is a registry's tag: the pin that is there, or else what the tag names now.
std::optional<UsedSource> pin_for_image(const Settings& settings);

// The file or folder that it names, or nothing.
fs::path image_path(const std::string& source);

}  // namespace bld::fetch
