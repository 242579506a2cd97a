#include "app/new_spec.hpp"

#include <fmt/format.h>

#include <array>
#include "base/secrets.hpp"
#include "config/file.hpp"
#include "fetch/archive.hpp"
#include "fetch/url.hpp"
#include "rpmspec/tree.hpp"
#include "store/store.hpp"

namespace bld::app {
namespace {

struct BuildSystem {
  const char* name;
  const char* sign;    // a file at the top of the sources
  const char* needed;  // a package for BuildRequires, if the stack has it
};

// A Python release says what it is, and what comes ready to run goes before what must be generated.
constexpr std::array<BuildSystem, 8> kBuildSystems{{{"python", "PKG-INFO", "python3"},
                                                    {"cmake", "CMakeLists.txt", "cmake"},
                                                    {"autotools", "configure", ""},
                                                    {"meson", "meson.build", "meson"},
                                                    {"autotools", "configure.ac", "autotools"},
                                                    {"autotools", "configure.in", "autotools"},
                                                    {"python", "pyproject.toml", "python3"},
                                                    {"python", "setup.py", "python3"}}};

// "libfoo2-1.2.3.orig.tar.gz" and "v1.2.3.zip" give "1.2.3".
std::string version_in(std::string name) {
  for (const char* ending : {".tar", ".tgz", ".tbz", ".txz", ".zip", ".orig"})
    name.erase(std::min(name.rfind(ending), name.size()));
  for (size_t at = 0; at < name.size(); ++at) {
    const size_t start = at > 0 && (name[at - 1] == 'v' || name[at - 1] == 'V') ? at - 1 : at;
    if (std::isdigit(static_cast<unsigned char>(name[at])) == 0 ||
        (start > 0 && !has_text("-_", name.substr(start - 1, 1))))
      continue;
    return fetch::is_plain_word(name.substr(at), ".+-_~") ? name.substr(at) : "";
  }
  return "";
}

// With the macro in place of the version, and every other percent sign as text.
std::string in_spec(const std::string& text, const std::string& version) {
  return replace_all(replace_all(text, "%", "%%"), version, "%{realversion}");
}

fs::path own_spec_folder(const Settings& settings) {
  const fs::path starter = settings.installed ? fs::weakly_canonical(settings.file.parent_path()) : "";
  if (!settings.specs.empty() && (starter.empty() || !os::is_within(fs::weakly_canonical(settings.specs[0]), starter) ||
                                  starter == fs::current_path()))
    return settings.specs[0];
  return (settings.file.empty() || settings.installed ? fs::current_path() : settings.file.parent_path()) / "specs";
}

}  // namespace

std::vector<SpecEdit> write_new_spec(Project& project, const std::string& name, std::string url, std::string version) {
  const Settings& settings = project.settings();
  const fs::path folder = own_spec_folder(settings);
  const fs::path file = folder / (config::checked_package_name(name) + ".spec");
  if (os::is_present(file))
    throw Error::usage(file.string() + " exists").hint("choose another name, or run 'bld bump'");
  if (fetch::Url(url).scheme.empty()) url = "file://" + fetch::percent_encode(os::absolute_path(url).native());
  if (words(url) != Strings{url}) throw Error::usage("the URL holds a blank").hint("write it as %20");
  if (without_credentials(url) != url)
    throw Error::usage("the URL holds a password or a token, which a spec would publish").hint("put it into ~/.netrc");

  const fetch::Fetched fetched = fetch_afresh(settings, {.url = url});
  const os::TempDir unpacked;
  fetch::unpack(fetched.file, unpacked.path());
  const std::vector<fs::path> entries = store::entries_of(unpacked.path());
  const bool has_top = entries.size() == 1 && fs::is_directory(fs::symlink_status(entries[0]));
  const fs::path top = has_top ? entries[0] : unpacked.path();
  const std::string top_name = has_top ? top.filename() : "";
  for (const std::string& text : {top_name, fetch::file_name_of(url), replace_all(url, "=", "-")}) {
    if (version.empty()) version = version_in(text);
  }
  if (version.empty())
    throw Error::usage("neither the archive's name nor its top folder holds a version").hint("pass --release VERSION");
  rpmspec::check_path_word("version", version);
  if (top_name.find_first_of("\"\n\r\\") != std::string::npos)
    throw Error::failure("the archive's top folder has a name that %setup cannot take");

  const auto* const system = std::ranges::find_if(
      kBuildSystems, [&](const BuildSystem& next) { return fs::is_regular_file(top / next.sign); });
  if (system == kBuildSystems.end()) {
    throw Error::failure(
        "the archive has no configure script, CMakeLists.txt, meson.build, pyproject.toml or setup.py at its top")
        .hint(fmt::format("write {} by hand, with '## SHA256 0 {}'", file.string(), fetched.used.sha256));
  }
  const std::string include = fmt::format("build-with-{}", system->name);
  std::vector<fs::path> folders{folder};
  if (contains(settings.specs, folder)) folders = settings.specs;
  const rpmspec::Tree tree(folders);
  std::string text = fmt::format("### RPM external {} {}\nSource0: {}\n## SHA256 0 {}\n", name, version,
                                 in_spec(url, version), fetched.used.sha256);
  if (settings.system.contains(system->needed) || tree.find_spec(system->needed))
    text += fmt::format("{}Requires: {}\n", system->name == std::string("python") ? "" : "Build", system->needed);
  if (top_name != name + "-" + version) {
    text += fmt::format(
        "%define setup_options {}\n",
        !has_top ? "-c"
                 : "-n " + in_spec(shell_quote(top_name) == top_name ? top_name : "\"" + top_name + "\"", version));
  }
  text += fmt::format("## INCLUDE {}\n", include);

  std::vector<SpecEdit> edits;
  const auto write = [&](const fs::path& path, const std::string& content, const std::string& what) {
    os::write_file(path, content);
    edits.push_back({name, path, what});
  };
  if (!contains(settings.specs, folder) && (settings.file.empty() || settings.installed))
    write(fs::current_path() / "build.yaml", "specs: [specs]\n", "a new stack");
  if (!tree.find({include + ".file"})) {
    const fs::path starter = fs::weakly_canonical(project.installation().config).parent_path() / "specs";
    write(folder / (include + ".file"), os::read_file(starter / (include + ".file")),
          "the sections that such specs share");
  }
  write(file, text, fmt::format("version {}, built with {}", version, system->name));
  return edits;
}

}  // namespace bld::app
