#include "fetch/image.hpp"
#include <fmt/format.h>
#include "base/error.hpp"
#include "base/hash.hpp"
#include "fetch/archive.hpp"
#include "fetch/download_cache.hpp"
#include "fetch/image_parts.hpp"
#include "fetch/oci_layout.hpp"
#include "fetch/url.hpp"
#include "isa/level.hpp"
#include "os/lock.hpp"

namespace bld::fetch {
namespace {

bool is_in_registry(const std::string& source) { return source.starts_with("docker://"); }

std::optional<std::string> locked_digest(const Settings& settings) {
  const Pins pins = read_pins(settings.lock_file);
  const auto found = pins.find(public_url(settings.image_source));
  return found != pins.end() ? std::optional(found->second) : std::nullopt;
}

void require_online(const Settings& settings) {
  if (settings.offline)
    throw Error::failure("it is not here, and --offline forbids the download")
        .hint("run 'bld fetch' once without --offline");
}

// Fills `made` with files/ and oci/.
void apply_layers(const OciLayout& layout, const std::string& tag, const Machine& machine, const fs::path& made) {
  const Json descriptor = layout.choose(tag, machine);
  const Json manifest = layout.read(descriptor);
  const OciLayout kept(made / "oci");
  for (const Json& layer : manifest.at("layers")) {
    const fs::path file = layout.blob(layer);
    unpack_layer(file, made / "files");
    kept.add_file(file, "");
  }
  kept.add_file(layout.blob(manifest.at("config")), "");
  kept.set_tag(kept.add_file(layout.blob(descriptor), descriptor.value("mediaType", "")), "latest");
}

// It holds a system, with or without a top folder; or an image that `docker save` or skopeo has packed.
void unpack_archive(const fs::path& archive, const Machine& machine, const fs::path& scratch, const fs::path& made) {
  fs::path top = scratch / "archive";
  unpack_layer(archive, top);
  const std::vector<fs::directory_entry> entries(fs::directory_iterator(top), {});
  if (entries.size() == 1 && fs::is_directory(entries[0].symlink_status()) && !fs::exists(top / "usr"))
    top = entries[0];
  settle_system(top);
  if (OciLayout::is_one(top)) return apply_layers(OciLayout(top), "", machine, made);
  if (fs::exists(top / "usr") || !fs::exists(top / "manifest.json")) return fs::rename(top, made / "files");
  const Json saved = parse_json(os::read_file(top / "manifest.json"), archive);
  for (const std::string layer : saved.at(0).at("Layers"))
    unpack_layer(top / os::absolute_path("/" + layer).relative_path(), made / "files");
}

class ImageOpener {
 public:
  ImageOpener(const Settings& settings, const std::function<void(const std::string&)>& say)
      : settings_(settings), say_(say) {}

  Image open() {
    const std::string state = state_of_source();
    // One source may hold an image for each machine. The records of release 0.1.0 name none.
    const fs::path record = folder_ / "known" / sha256(machine_ == kX86 ? state : state + std::string(machine_.name));
    const auto find = [&] { return find_image(settings_, os::read_or_empty(record)); };
    if (auto known = find()) return *known;
    const os::FileLock lock(settings_.cache_dir / "downloads/locks/images");
    if (auto known = find()) return *known;

    say_(fmt::format("{} the image {}", path_.empty() ? "fetching" : "unpacking", source_));
    // What a killed run left.
    os::remove_tree(folder_ / "work");
    const os::TempDir scratch(folder_ / "work");
    const fs::path made = scratch / "image";
    fs::create_directories(made);
    fill(state, scratch.path(), made);
    fs::create_directories(made / "files");
    settle_system(made / "files");
    require_usable_system(made / "files");
    if (!path_.empty() && state_of_source() != state)
      throw Error::failure("it changed while bld was reading it").hint("run bld again");

    const std::string digest = os::sha256_tree(made / "files");
    os::sync_tree(made);
    if (!fs::exists(folder_ / digest)) fs::rename(made, folder_ / digest);
    if (fs::exists(made / "oci") && !fs::exists(folder_ / digest / "oci"))
      fs::rename(made / "oci", folder_ / digest / "oci");
    if (path_.empty() && digest_in(source_).empty() && !locked_digest(settings_)) {
      downloads_.pin(source_, state);
      say_(fmt::format("{} is pinned to sha256:{}", source_, state));
    }
    os::write_file(record, digest);
    return find().value();
  }

 private:
  bool is_layout() const { return source_.starts_with("oci:") || OciLayout::is_one(path_); }
  std::string tag() const {
    return source_.starts_with("oci:")
               ? source_.substr(std::min(source_.size(), path_.native().size() + std::string_view("oci::").size()))
               : "";
  }

  std::string state_of_source() const {
    if (path_.empty()) {
      if (std::string spelt = digest_in(source_); !spelt.empty()) return spelt;
      if (auto locked = locked_digest(settings_)) return *locked;
      if (auto pinned = downloads_.pin_of(source_)) return *pinned;
      require_online(settings_);
      return ask_registry_for_digest(source_);
    }
    if (!fs::exists(path_))
      throw Error::failure("there is no file or folder " + path_.string())
          .hint("an image of a registry is written as docker://NAME:TAG");
    if (is_layout()) return OciLayout(path_).choose(tag(), machine_).at("digest");
    if (os::is_within(fs::weakly_canonical(folder_), fs::canonical(path_)))
      throw Error::failure("it holds bld's own cache folder").hint("for the host, name no image");
    return stamp_of_system(fs::canonical(path_));
  }

  void fill(const std::string& state, const fs::path& scratch, const fs::path& made) const {
    if (path_.empty()) {
      require_online(settings_);
      pull_image(source_, state, machine_, scratch / "pulled");
      apply_layers(OciLayout(scratch / "pulled"), "", machine_, made);
    } else if (is_layout()) {
      apply_layers(OciLayout(path_), tag(), machine_, made);
    } else if (fs::is_directory(path_)) {
      if (!fs::exists(path_ / "usr")) require_usable_system(path_);
      copy_system(path_, made / "files");
    } else {
      unpack_archive(path_, machine_, scratch, made);
    }
  }

  const Settings& settings_;
  const std::function<void(const std::string&)>& say_;
  const std::string& source_ = settings_.image_source;
  const Machine* named_ = machine_named_in(settings_.arch);
  const Machine& machine_ = named_ != nullptr && *named_ != kOtherMachine ? *named_ : kThisMachine;
  fs::path path_ = image_path(source_);
  fs::path folder_ = settings_.cache_dir / "images";
  DownloadCache downloads_{settings_.cache_dir / "downloads"};
};

}  // namespace

fs::path image_path(const std::string& source) {
  if (is_in_registry(source)) return {};
  if (!source.starts_with("oci:")) return source;
  const std::string rest = source.substr(source.find(':') + 1);
  return fs::exists(rest) ? rest : rest.substr(0, rest.find(':'));
}

std::optional<Image> find_image(const BuildSettings& settings, const std::string& digest) {
  const fs::path folder = settings.cache_dir / "images" / digest / "files";
  return is_sha256(digest) && fs::exists(folder) ? std::optional(Image{fs::canonical(folder), digest}) : std::nullopt;
}

Image open_image(const Settings& settings, const std::function<void(const std::string&)>& say) {
  // One that lies here is the user's input, and a registry may fail for the moment.
  const auto refusal = [&](const std::string& why) {
    const std::string text = fmt::format("cannot use the image {}: {}", settings.image_source, why);
    return is_in_registry(settings.image_source) ? Error::failure(text) : Error::usage(text);
  };
  try {
    return ImageOpener(settings, say).open();
  } catch (const Error& error) {
    throw refusal(error.what())
        .at(error.place())
        .hint(error.hint().empty() ? "get or make the image again" : error.hint());
  } catch (const Json::exception& error) {
    throw refusal(fmt::format("its description is damaged: {}", error.what())).hint("get or make the image again");
  } catch (const fs::filesystem_error& error) {
    throw refusal(error.what());
  }
}

std::optional<UsedSource> pin_for_image(const Settings& settings) {
  const std::string& source = settings.image_source;
  if (!is_in_registry(source) || has_text(source, "@")) return std::nullopt;
  if (const auto locked = locked_digest(settings)) return UsedSource{source, source, *locked};
  require_online(settings);
  return UsedSource{source, source, ask_registry_for_digest(source)};
}

}  // namespace bld::fetch
