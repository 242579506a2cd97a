#include "app/source_listing.hpp"

#include <nlohmann/json.hpp>

namespace bld::app {
namespace {

using Listing = std::map<std::string, std::string>;

fs::path listing_file(const store::Store& store, const std::string& name, const std::string& hash) {
  return store.log_folder(name) / hash / "sources.json";
}

std::map<std::string, fs::path> source_folders(const Package& package) {
  std::map<std::string, fs::path> folders;
  for (const Source& source : package.sources) {
    if (fs::is_directory(source.local)) folders["Source" + std::to_string(source.number)] = source.local;
  }
  return folders;
}

Listing list_source_files(const fs::path& folder) {
  Listing files;
  for (const auto& name : os::list_tree(folder)) {
    if (has_text("/" + name + "/", "/.git/")) continue;
    const auto status = fs::symlink_status(folder / name);
    if (fs::is_symlink(status)) files[name] = "-> " + fs::read_symlink(folder / name).string();
    if (!fs::is_regular_file(status)) continue;
    const bool executable = (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
    files[name] = os::sha256_file(folder / name) + (executable ? " x" : "");
  }
  return files;
}

HashInputs as_inputs(const Listing& files) {
  HashInputs inputs;
  for (const auto& [path, state] : files) inputs.push_back({path, state});
  return inputs;
}

}  // namespace

void save_source_listing(const store::Store& store, const Package& package) {
  try {
    Json sources = Json::object();
    for (const auto& [input, folder] : source_folders(package)) sources[input] = list_source_files(folder);
    if (sources.empty()) return;
    os::write_file(listing_file(store, package.name, package.hash), dump_json({{"format", 1}, {"sources", sources}}));
  } catch (const Error&) {
    // The build meets the same trouble, and reports it.
  } catch (const fs::filesystem_error&) {
    // Likewise.
  }
}

std::vector<plan::Change> changed_source_files(const store::Store& store, const Package& package,
                                               const std::string& input, const std::string& earlier_hash) {
  const auto folders = source_folders(package);
  if (!folders.contains(input)) return {};
  const fs::path file = listing_file(store, package.name, earlier_hash);
  Listing before;
  try {
    before = parse_stored_json(os::read_file(file), file, 1).at("sources").at(input).get<Listing>();
  } catch (const std::exception&) {
    return {};
  }
  return plan::compare_inputs(as_inputs(before), as_inputs(list_source_files(folders.at(input))));
}

}  // namespace bld::app
