#include <fmt/format.h>

#include "app/advice.hpp"
#include "base/path_forms.hpp"
#include "store/install.hpp"

namespace bld::app {

Strings layout_warnings(const Manifest& manifest) {
  const Artifact& artifact = manifest.variants.front();
  Strings files;
  for (const FileEntry& file : artifact.files) {
    if (file.type != FileEntry::Type::kFolder) files.push_back(file.path);
  }
  if (files.empty()) {
    // A package without sources often only gathers others.
    const auto is_source = [](const HashInput& input) { return input.label.starts_with("Source"); };
    if (!artifact.root_files.empty() || std::ranges::none_of(manifest.inputs, is_source)) return {};
    return {"it installed no file; %install must write straight into %{i}, as there is no %{buildroot}"};
  }

  Strings warnings;
  const std::string own_prefix = "/" + manifest.directory().string() + "/";
  if (std::ranges::any_of(files, [&](const auto& file) { return has_text(file, own_prefix); })) {
    warnings.emplace_back("its prefix holds its own path once more; install without DESTDIR");
  } else if (std::ranges::all_of(files, [](const auto& file) { return file.starts_with("usr/"); })) {
    warnings.emplace_back(
        "all its files are below usr/, where no search path leads; make %{i} the prefix, not DESTDIR");
  }
  for (const auto& folder : artifact.library_dirs) {
    if (!has_text(folder, "-linux-") || fs::path(folder).parent_path() != "lib") continue;
    warnings.push_back(fmt::format(
        "its libraries are in {}, where no search path leads; pass --libdir=lib or -DCMAKE_INSTALL_LIBDIR=lib",
        folder));
  }
  for (const FileEntry& file : artifact.files) {
    if (!file.holds_root || (file.type != FileEntry::Type::kProgram && file.type != FileEntry::Type::kLibrary))
      continue;
    const os::MappedFile content(store::installed_file(store::Store(manifest.root), manifest, artifact, file));
    const std::string_view bytes = content.bytes();
    for (size_t at = 0; (at = find_bytes(bytes, own_prefix, at + 1)) != std::string_view::npos;) {
      const fs::path path = bytes.substr(at, bytes.find('\0', at) - at);
      if (path.native().ends_with("sock") || path.native().ends_with("socket"))
        add_unique(warnings, fmt::format("{} names {}, but {}", file.path, path.filename().string(), kSocketAdvice));
    }
  }
  return warnings;
}

}  // namespace bld::app
