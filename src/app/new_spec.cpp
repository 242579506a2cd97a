#include <fmt/format.h>

#include <array>
#include <regex>

#include "app/spec_edits.hpp"
#include "base/secrets.hpp"
#include "config/file.hpp"
#include "fetch/archive.hpp"
#include "fetch/url.hpp"
#include "fetch/verify.hpp"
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
constexpr std::array<BuildSystem, 11> kBuildSystems{{{"python", "PKG-INFO", "python3"},
                                                     {"cmake", "CMakeLists.txt", "cmake"},
                                                     {"autotools", "configure", ""},
                                                     {"meson", "meson.build", "meson"},
                                                     {"autotools", "configure.ac", "autotools"},
                                                     {"autotools", "configure.in", "autotools"},
                                                     {"python", "pyproject.toml", "python3"},
                                                     {"python", "setup.py", "python3"},
                                                     {"make", "GNUmakefile", ""},
                                                     {"make", "makefile", ""},
                                                     {"make", "Makefile", ""}}};

const BuildSystem* build_system_in(const fs::path& folder) {
  const auto* const system = std::ranges::find_if(
      kBuildSystems, [&](const BuildSystem& next) { return fs::is_regular_file(folder / next.sign); });
  return system != kBuildSystems.end() ? system : nullptr;
}

// The top folder, or else one of the usual ones in it, or the only one beside some loose files.
fs::path folder_to_build(const fs::path& top) {
  std::vector<fs::path> folders{top, top / "src", top / "source", top / "unix", top / "build/cmake"};
  std::vector<fs::path> below = store::entries_of(top);
  std::erase_if(below, [](const fs::path& entry) { return !fs::is_directory(entry); });
  if (below.size() == 1) folders.push_back(below[0]);
  const auto found = std::ranges::find_if(folders, build_system_in);
  return found != folders.end() ? *found : top;
}

// From the first of `names` that has the surest form: "hdf5-1.14.3", "boost_1_83_0", "tcl8.6.13-src", "less-590".
std::string version_in(const Strings& names) {
  static const std::regex endings(R"(([-._](orig|src|sources?))*(\.(tar|t[gbx]z|tzst|zip).*)?$)", std::regex::icase);
  for (const char* form : {R"((?:^|[-_=])v?(\d+\.\d[-\w.+~]*)$)", R"((?:^|[-_=])v?(\d+(_\d+)+[a-z]?)$)",
                           R"([a-z.](\d+\.\d[-\w.+~]*)$)", R"((?:^|[-_=])v?(\d[-\w.+~]*)$)"}) {
    for (const auto& name : names) {
      const std::string stem = std::regex_replace(name.substr(0, 255), endings, "");
      if (std::smatch found; std::regex_search(stem, found, std::regex(form, std::regex::icase)))
        return found[2].matched ? replace_all(found.str(1), "_", ".") : found.str(1);
    }
  }
  return "";
}

std::string version_of_release(const std::string& url, const std::string& top_folder) {
  Strings names = words(fetch::percent_decode(url.substr(fetch::start_of_path(url))), "/?&#");
  // An address may end in "/download", but the folders of this machine say nothing.
  if (fetch::Url(url).is_local()) names = {fetch::file_name_of(url)};
  std::ranges::reverse(names);
  const std::string of_address = version_in(names);
  const std::string version = version_in(concat({top_folder}, names));
  // The top folder may add a suffix. With that, the address would not follow the version, as `bld bump` needs.
  return has_text(of_address, ".") && version.starts_with(of_address + "-") ? of_address : version;
}

// With macros in place of the version, and every other percent sign as text.
std::string in_spec(std::string text, const std::string& version) {
  text = fetch::with_version(replace_all(text, "%", "%%"), version, "%{realversion}");
  for (const std::string mark : {"_", "-"})
    text = fetch::with_version(text, replace_all(version, ".", mark), "%(echo %{realversion} | tr . " + mark + ")");
  return text;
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
  if (fetch::Url(url).scheme.empty())
    url = "file://" + replace_all(fetch::percent_encode(os::absolute_path(url).native()), "%2B", "+");
  if (words(url) != Strings{url}) throw Error::usage("the URL holds a blank").hint("write it as %20");
  if (without_credentials(url) != url)
    throw Error::usage("the URL holds a password or a token, which a spec would publish").hint("put it into ~/.netrc");

  const fetch::Fetched fetched = fetch_afresh(settings, {.url = url});
  const os::TempDir unpacked;
  fetch::unpack(fetched.file, unpacked.path());
  const fs::path top = folder_to_build(fetch::top_folder_of(unpacked.path()));
  const bool has_top = top != unpacked.path();
  const std::string top_name = has_top ? top.lexically_relative(unpacked.path()) : "";
  if (version.empty()) version = version_of_release(url, split(top_name, '/')[0]);
  if (version.empty())
    throw Error::usage("neither the archive's name nor its top folder holds a version").hint("pass --release VERSION");
  rpmspec::check_path_word("version", version);
  if (top_name.find_first_of("\"\n\r\\") != std::string::npos)
    throw Error::failure("the archive's top folder has a name that %setup cannot take");

  const BuildSystem* system = build_system_in(top);
  if (system == nullptr) {
    throw Error::failure(
        "the archive has no configure script, CMakeLists.txt, meson.build, Makefile, pyproject.toml or setup.py")
        .hint(fmt::format("write {} by hand, with '## SHA256 0 {}'", file.string(), fetched.used.sha256));
  }
  const std::string include = fmt::format("build-with-{}", system->name);
  std::vector<fs::path> folders{folder};
  if (contains(settings.specs, folder)) folders = settings.specs;
  const rpmspec::Tree tree(folders);
  std::string text = fmt::format("### RPM external {} {}\nSource0: {}\n## SHA256 0 {}\n", name, version,
                                 in_spec(url, version), fetched.used.sha256);
  // The settings are then the starter stack's, and the new one will not have its system packages.
  const bool starts_stack = !contains(settings.specs, folder) && (settings.file.empty() || settings.installed);
  if ((!starts_stack && settings.system.contains(system->needed)) || tree.find_spec(system->needed))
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
  if (!tree.find({include + ".file"})) {
    const fs::path starter = fs::weakly_canonical(project.installation().config).parent_path() / "specs";
    write(folder / (include + ".file"), os::read_file(starter / (include + ".file")),
          "the sections that such specs share");
  }
  write(file, text, fmt::format("version {}, built with {}", version, system->name));
  if (starts_stack) write(fs::current_path() / "build.yaml", "specs: [specs]\n", "a new stack");
  return edits;
}

}  // namespace bld::app
