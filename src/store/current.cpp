#include "store/current.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "os/lock.hpp"
#include "store/earlier_names.hpp"

namespace bld::store {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Build, directory, version, standing, presets, libraries)

namespace {

// Ends each line of ours in a .modulerc, to which a site may add its own.
constexpr std::string_view kOurLine = " ;# bld";
constexpr const char* kRcHead = "#%Module1.0";

// The architecture without its compiler, which tells the machines that can run it.
std::string system_of(const std::string& directory) {
  const std::string arch = directory.substr(0, directory.find('/'));
  return arch.substr(0, arch.rfind('_'));
}

std::string module_name(const fs::path& directory) {
  return package_of(directory) + "/" + env::module_version(directory.filename());
}

struct Record {
  std::string system;         // whose modules are in etc/modulefiles
  std::vector<Build> builds;  // the latest first

  fs::path folder_of(const std::string& directory) const {
    return system.empty() || system_of(directory) == system ? env::kModuleFolder
                                                            : fs::path("etc") / system_of(directory) / "modulefiles";
  }
  bool operator==(const Record&) const = default;
};

fs::path record_file(const Store& store) { return store.own_folder() / "builds.json"; }

// Release 0.1.0 had links to the prefixes' module files, and a file that named each package's default.
Record record_from_links(const Store& store) {
  Record record;
  for (const fs::path& directory : store.directories()) {
    if (!os::is_present(store.root() / env::kModuleFolder / package_of(directory) / directory.filename())) continue;
    const auto current =
        os::read_if_exists(store.own_folder() / "current" / *directory.begin() / package_of(directory));
    record.builds.push_back({directory, "", current == directory.string() ? Standing::kOrdinary : Standing::kTrial});
  }
  std::ranges::sort(record.builds, std::greater<>(),
                    [&](const Build& build) { return installed_at(store.root() / build.directory); });
  return record;
}

Record read_record(const Store& store) {
  const auto text = os::read_if_exists(record_file(store));
  const Json json = Json::parse(text.value_or(""), nullptr, false);
  if (!json.is_object()) return record_from_links(store);
  return {json.at("system"), json.at("builds")};
}

void add_to_record(Record& record, const std::vector<Build>& builds) {
  for (Build build : builds) {
    const auto known = std::ranges::find(record.builds, build.directory, &Build::directory);
    if (known != record.builds.end()) {
      if (known->standing > build.standing) continue;
      build.libraries = std::move(known->libraries);
      record.builds.erase(known);
    }
    record.builds.insert(record.builds.begin(), std::move(build));
  }
}

// The folder changes hands only for a system with a build of higher standing, or when its own has no build left.
void choose_system(Record& record) {
  std::optional<std::pair<Standing, bool>> best;
  const std::string owner = record.system;
  for (const Build& build : record.builds) {
    const std::pair rank(build.standing, system_of(build.directory) == owner);
    if (best && rank <= *best) continue;
    best = rank;
    record.system = system_of(build.directory);
  }
}

void write_or_remove(const fs::path& file, const std::string& text) {
  if (text.empty()) return void(fs::remove(file));
  if (os::read_if_exists(file) != text) os::write_file(file, text);
}

// Writes Lmod's default into a package's folder, unless the site has chosen one there. Returns whether ours counts.
bool write_default(const fs::path& folder, const std::string& module) {
  // Release 0.1.0 wrote one of these for each package.
  const Strings rc = lines(os::read_or_empty(folder / ".modulerc"));
  if (rc.size() == 2 && rc[1].starts_with("module-version \"") && rc[1].ends_with("\" default"))
    fs::remove(folder / ".modulerc");
  const bool is_ours = !os::is_present(folder / ".modulerc") && !os::is_present(folder / ".version");
  if (has_text(os::read_if_exists(folder / ".modulerc.lua").value_or(env::kModuleMark), env::kModuleMark))
    write_or_remove(folder / ".modulerc.lua", is_ours ? lua_default(module) : "");
  return is_ours;
}

// One file serves all packages, since Lmod starts a Tcl interpreter for each.
void write_names(const fs::path& folder, std::vector<Build> builds) {
  std::ranges::stable_sort(builds, std::greater<>(), &Build::standing);
  std::set<std::string> taken;
  for (const Build& build : builds) taken.insert(module_name(build.directory));
  std::string text;
  for (const Build& build : builds) {
    const std::string package = package_of(build.directory);
    const std::string module = module_name(build.directory);
    for (const std::string& version :
         Strings{"default", build.version, build.version + "-" + join(build.presets, "-")}) {
      if (version.empty() || version.ends_with('-') || !taken.insert(package + "/" + version).second) continue;
      if (version != "default" || write_default(folder / package, module))
        text += fmt::format("{}{}\n", env::module_version_line(module, version), kOurLine);
    }
  }
  for (const auto& line : lines(os::read_or_empty(folder / ".modulerc"))) {
    if (!line.starts_with("#%Module") && !line.ends_with(kOurLine)) text += line + "\n";
  }
  write_or_remove(folder / ".modulerc", text.empty() ? "" : fmt::format("{}\n{}", kRcHead, text));
  for (const fs::path& empty : {folder, folder.parent_path(), folder.parent_path().parent_path()})
    ::rmdir(empty.c_str());
}

void remove_module(const fs::path& module) {
  for (const char* ending : {"", ".lua"}) fs::remove(module.string() + ending);
  const fs::path lua = module.parent_path() / ".modulerc.lua";
  if (os::read_if_exists(lua) == lua_default(module.lexically_relative(module.parent_path().parent_path())))
    fs::remove(lua);
  ::rmdir(module.parent_path().c_str());
}

// Writes those that are missing, or older than their packages.
void write_modules(const Store& store, Record& record, const Record& before) {
  std::map<std::string, Manifest> manifests;
  ModuleGraph graph;
  graph.version_of = [](const fs::path& directory) { return env::module_version(directory.filename()); };
  graph.manifest_of = [&](const std::string& directory) -> const Manifest& {
    try {
      if (!manifests.contains(directory)) manifests[directory] = store.find(directory).value_or(Manifest());
    } catch (const Error&) {
      // It is damaged or closed to us, and its module stays as it is.
    }
    return manifests[directory];
  };
  std::map<std::string, Strings> presets;
  for (const Build& build : before.builds) presets[build.directory] = build.presets;
  std::vector<const Build*> outdated;
  for (Build& build : record.builds) {
    const fs::path file = store.root() / record.folder_of(build.directory) / (module_name(build.directory) + ".lua");
    std::error_code missing;
    const bool is_fresh = !build.version.empty() && presets.contains(build.directory) &&
                          presets[build.directory] == build.presets &&
                          fs::last_write_time(file, missing) >
                              fs::last_write_time(store.root() / build.directory / kManifestFile, missing);
    if (!is_fresh && !graph.manifest_of(build.directory).variants.empty()) {
      build.version = manifests[build.directory].version;
      build.libraries = library_names(manifests[build.directory]);
      outdated.push_back(&build);
    }
    graph.add_libraries(package_of(build.directory), build.libraries);
  }
  for (const Build* build : outdated) {
    const Manifest& package = manifests.at(build->directory);
    const env::Module module = graph.module_of(package, graph.version_of(build->directory), build->presets);
    // Release 0.1.0 may have linked it under the name that Lmod cannot read.
    if (module.version != package.full_version)
      remove_module(store.root() / env::kModuleFolder / package.name / package.full_version);
    for (const auto& [path, text] : env::module_files(package, store.final_root(), module)) {
      const fs::path own = fs::path(env::kModuleFolder) / path;
      const bool ships_it = package.variants.front().find(own.native()) != nullptr;
      os::write_file(store.root() / record.folder_of(build->directory) / path,
                     ships_it ? os::read_file(store.prefix(package) / own) : text);
    }
  }
}

}  // namespace

std::vector<Build> recorded_builds(const Store& store) { return read_record(store).builds; }

std::vector<Build> builds_of(const Store& store, const std::string& package) {
  const std::vector<fs::path> installed = store.directories(package);
  auto builds =
      without(recorded_builds(store), [&](const Build& build) { return !contains(installed, build.directory); });
  std::ranges::stable_sort(builds, std::greater<>(), &Build::standing);
  for (const fs::path& directory : installed) {
    if (std::ranges::count(builds, directory.string(), &Build::directory) == 0) builds.push_back({directory});
  }
  return builds;
}

void record_builds(const Store& store, const std::vector<Build>& builds) {
  if (!store.is_writable()) return;
  const os::FileLock lock(store.lock_file(".modules"));
  const Record before = read_record(store);
  Record record = before;
  add_to_record(record, builds);
  const auto is_gone = [&](const Build& build) {
    return !os::is_present(store.root() / build.directory) || is_earlier_name(store.root() / build.directory);
  };
  std::erase_if(record.builds, is_gone);
  choose_system(record);
  std::map<fs::path, std::vector<Build>> folders;
  for (const Build& build : before.builds) {
    const fs::path folder = before.folder_of(build.directory);
    folders[folder];
    if (is_gone(build) || folder != record.folder_of(build.directory))
      remove_module(store.root() / folder / module_name(build.directory));
  }
  // A name is given only once its module is there, and the record comes last, so that the next run finishes a killed
  // one.
  write_modules(store, record, before);
  for (const Build& build : record.builds) folders[record.folder_of(build.directory)].push_back(build);
  for (const auto& [folder, own] : folders) write_names(store.root() / folder, own);
  if (record != before || !os::is_present(record_file(store)))
    os::write_file(record_file(store),
                   dump_json({{"format", 1}, {"system", record.system}, {"builds", record.builds}}, -1));
  os::remove_tree(store.own_folder() / "current");
}

fs::path module_folder(const Store& store, const std::string& arch) { return read_record(store).folder_of(arch); }

Strings library_names(const Manifest& package) {
  Strings names;
  for (const FileEntry& file : package.variants.front().files) {
    if (file.type != FileEntry::Type::kLibrary && file.type != FileEntry::Type::kLink) continue;
    const fs::path path = file.path;
    if ((path.parent_path() == "lib" || path.parent_path() == "lib64") && has_text(path.filename().native(), ".so"))
      names.push_back(path.filename());
  }
  return names;
}

void ModuleGraph::add_libraries(const std::string& package, const Strings& libraries) {
  for (const auto& library : libraries) {
    if (!owners_[library].insert(package).second) continue;
    for (const auto& other : owners_[library]) {
      if (other == package) continue;
      rivals_[package].insert(other);
      rivals_[other].insert(package);
    }
  }
}

env::Module ModuleGraph::module_of(const Manifest& package, const std::string& version, const Strings& presets) const {
  env::Module module{version, presets};
  std::set<std::string_view> closure{package.name};
  std::set<std::string_view> loaded;
  for (auto next = package.dependencies.rbegin(); next != package.dependencies.rend(); ++next) {
    closure.insert(next->name);
    if (next->directory.empty() || !package.auto_dependencies || loaded.contains(next->name)) continue;
    module.needs.insert(module.needs.begin(), {next->name, version_of(next->directory)});
    const Manifest& need = manifest_of(next->directory);
    for (size_t i = 0; need.auto_dependencies && i < need.dependencies.size(); ++i)
      loaded.insert(need.dependencies[i].name);
  }
  for (const auto& [own, others] : rivals_) {
    for (const auto& other : others) {
      if (closure.contains(own) && !closure.contains(other)) module.rivals[other] = own;
    }
  }
  return module;
}

std::string lua_default(const std::string& module) {
  return fmt::format("-- {}\nmodule_version(\"{}\", \"default\")\n", env::kModuleMark, module);
}

}  // namespace bld::store
