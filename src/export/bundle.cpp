#include "export/bundle.hpp"

#include <fmt/format.h>

#include "base/secrets.hpp"
#include "cache/publish.hpp"
#include "export/scratch.hpp"
#include "model/plan.hpp"
#include "relocate/relocate.hpp"
#include "report/console.hpp"

namespace bld::exports {
namespace {

constexpr std::string_view kScriptMark = "Written by 'bld export'";

void check_bundle_request(const std::vector<Manifest>& packages, const BundleRequest& request) {
  if (!fs::exists(request.libexec / "bld-installer")) {
    throw Error::failure("this bld was built without its static installer")
        .hint("install the static library that CMake names in its warning, and build bld again");
  }
  check_bundle_place(request.out, request.url);
  cache::require_fit_to_share(packages, request.allow_unsandboxed, "exported");
  std::map<std::string, std::string> hashes;
  for (const Manifest& manifest : packages) {
    if (!request.release.empty() || hashes.emplace(manifest.name, manifest.hash).second) continue;
    throw Error::usage(fmt::format("one environment cannot hold both {0}/{1} and {0}/{2}", manifest.name,
                                   hashes[manifest.name], manifest.hash))
        .hint("export them one by one");
  }
}

std::string install_script(const BundleRequest& request, const Machine& machine, const std::string& installer,
                           const std::string& index) {
  std::string text = replace_all(os::read_file(request.libexec / "install.sh"), "@MACHINE@", machine.name);
  text = replace_all(replace_all(text, "@INSTALLER_SHA256@", sha256(installer)), "@INDEX_SHA256@", sha256(index));
  return replace_all(text, "@URL@", shell_quote(request.url));
}

// Only by the digest in its name is a file known to be an earlier export's.
void remove_other_archives(const fs::path& folder, const store::BundleIndex& index) {
  Strings names;
  for (const store::Entry& entry : index.entries) names.push_back(entry.archive_name());
  for (const auto& file : fs::directory_iterator(folder)) {
    const std::string name = file.path().filename();
    if (!name.ends_with(".tar.zst") || contains(names, name)) continue;
    if (is_sha256(split(split(name, '-').back(), '.').front())) fs::remove(file.path());
  }
}

}  // namespace

void check_bundle_place(const fs::path& out, const std::string& url) {
  const bool web = url.starts_with("http://") || url.starts_with("https://");
  if (!url.empty() && (!web || url.find_first_of("?# \t\n") != std::string::npos || without_credentials(url) != url)) {
    throw Error::usage("--url takes the http or https address of a folder, with no password and no query")
        .hint("write a blank as %20, and a # as %23");
  }
  const auto script = os::read_if_exists(out / "install.sh");
  if (script && !has_text(*script, kScriptMark)) {
    throw Error::usage(fmt::format("{} has an install.sh that bld did not write", out.string()))
        .hint("choose another folder with --out");
  }
  for (const char* name : {store::kBundleIndex, store::kBundleLauncher, "installer"}) {
    if (script || !os::is_present(out / "bundle" / name) ||
        has_text(os::read_if_exists(out / "bundle" / store::kBundleIndex).value_or(""), "launcher_sha256"))
      continue;
    throw Error::usage(fmt::format("{} has a bundle/{} that bld did not write", out.string(), name))
        .hint("choose another folder with --out");
  }
}

void write_empty_bundle(const fs::path& out, const std::string& reason) {
  os::write_file(out / "install.sh",
                 fmt::format("#!/bin/sh\n# {}.\necho {} >&2\nexit 1\n", kScriptMark, shell_quote(reason)), 0755);
}

Bundle write_bundle(const store::Store& store, const std::vector<Manifest>& packages, const BundleRequest& request) {
  check_bundle_request(packages, request);
  const fs::path folder = request.out / "bundle";
  const Machine& machine = packages.empty() ? kThisMachine : packages.back().machine();
  const std::string launcher = os::read_file(helper_for(machine, request.libexec / "bld-launcher"));
  const std::string installer = os::read_file(helper_for(machine, request.libexec / "bld-installer"));
  store::BundleIndex index{request.targets, request.example, sha256(launcher), {}, request.release};
  index.over = request.over;
  std::vector<Manifest> carried;
  for (const Manifest& manifest : packages) {
    const auto deployed = store::find_deployed(request.over, manifest.directory(), manifest.files_states());
    // A deployed package loads the deployed builds of its dependencies.
    const auto is_left_out = [&](const Dependency& needed) {
      return needed.directory.empty() || index.deployed.contains(needed.directory);
    };
    if (deployed && deployed->hash == manifest.hash && std::ranges::all_of(manifest.dependencies, is_left_out)) {
      index.deployed[manifest.directory()] = manifest.files_states();
    } else {
      carried.push_back(manifest);
    }
  }
  index.entries.resize(cache::count_variants(carried));
  // An earlier bundle stays usable until all is packed.
  const Scratch scratch(folder);
  report::Console console(index.entries.size());
  cache::for_each_variant(
      carried, request.jobs, [&](size_t number, const Manifest& manifest, const Artifact& artifact) {
        const report::Console::Step step(console, {manifest.name, artifact.level, "pack"});
        index.entries[number] =
            cache::pack_for_others(store, manifest, artifact, packages, scratch / std::to_string(number));
      });

  const std::string index_text = store::write_bundle_index(index);
  Bundle bundle{request.out / "install.sh", launcher.size() + installer.size() + index_text.size()};
  for (size_t number = 0; number < index.entries.size(); ++number) {
    const store::Entry& entry = index.entries[number];
    fs::permissions(scratch / std::to_string(number), fs::perms{0644});
    fs::rename(scratch / std::to_string(number), folder / entry.archive_name());
    bundle.size += entry.size;
    if (const Strings files = relocate::unmovable_files(entry.artifact()); !files.empty()) {
      add_unique(bundle.warnings, fmt::format("a move cannot mend the paths in {} of {}, so install.sh will ask for "
                                              "--force-relocation",
                                              join(files, ", "), entry.manifest.name));
    }
  }
  os::write_file(folder / store::kBundleLauncher, launcher);
  os::write_file(folder / "installer", installer);
  os::write_file(folder / store::kBundleIndex, index_text);
  os::write_file(bundle.script, install_script(request, machine, installer, index_text), 0755);
  remove_other_archives(folder, index);
  return bundle;
}

}  // namespace bld::exports
