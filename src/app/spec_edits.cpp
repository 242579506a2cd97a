#include "app/spec_edits.hpp"

#include <fmt/format.h>

#include <set>
#include "fetch/download_cache.hpp"
#include "fetch/url.hpp"
#include "fetch/verify.hpp"
#include "rpmspec/tree.hpp"

namespace bld::app {
namespace {

// The files of a spec as they are on the disk, line by line.
class SpecLines {
 public:
  explicit SpecLines(const Package& package) {
    if (package.system) throw Error::usage(fmt::format("'{}' is a system package, and has no spec", package.name));
    for (const SpecFile& file : package.spec) {
      if (!fs::is_regular_file(file.path))
        throw Error::usage(fmt::format("a generator makes the spec of {}", package.name))
            .hint("edit what that generator reads, or run 'bld lock'");
      files_[file.path] = split(os::read_file(file.path), '\n');
    }
  }

  // Each line for which `edit` returns true has been changed by it.
  size_t edit_lines(const std::function<bool(std::string&)>& edit) {
    size_t count = 0;
    for (auto& [path, lines] : files_) {
      const size_t before = count;
      for (auto& line : lines) count += edit(line) ? 1 : 0;
      if (count > before) changed_.insert(path);
    }
    return count;
  }

  std::string& line_at(const Place& place) { return files_.at(place.file).at(static_cast<size_t>(place.line - 1)); }

  // The places of the other lines stay true.
  void add_after(const Place& place, const std::string& text) {
    std::string& line = line_at(place);
    line += "\n" + text + (line.ends_with('\r') ? "\r" : "");
    changed_.insert(place.file);
  }

  std::string text_of(const std::string& path) const {
    Strings kept = files_.at(path);
    std::erase(kept, kRemoved);
    return join(kept, "\n");
  }
  const std::set<std::string>& changed() const { return changed_; }
  void save() const {
    for (const auto& path : changed_)
      os::write_file(fs::canonical(path), text_of(path), os::mode_of(fs::canonical(path)));
  }

  static constexpr const char* kRemoved = "\1";

 private:
  std::map<std::string, Strings> files_;
  std::set<std::string> changed_;
};

bool is_directive(const std::string& line, const std::string& name, const Source& source, const std::string& digest) {
  const Strings parts = words(line);
  return parts.size() >= 4 && parts[0] == "##" && parts[1] == name && parts[2] == std::to_string(source.number) &&
         has_text(to_lower(line), digest);
}

bool replace_digest(std::string& line, const std::string& old, const std::string& digest) {
  line.replace(to_lower(line).rfind(old), old.size(), digest);
  return true;
}

// Returns what it did, or nothing.
std::string update_digest(const Settings& settings, const Source& source, SpecLines& spec) {
  const fetch::Fetched fetched = fetch_afresh(settings, source);
  if (!source.sha256.empty() && fetch::has_digest(fetched.file, source.sha256)) return "";
  const std::string& digest = fetched.used.sha256;
  if (source.sha256.empty()) {
    spec.add_after(source.place, fmt::format("## SHA256 {} {}", source.number, digest));
    return fmt::format("Source{} has the digest {}", source.number, digest);
  }
  if (spec.edit_lines([&](std::string& line) {
        return is_directive(line, "SHA256", source, source.sha256) && replace_digest(line, source.sha256, digest);
      }) == 0) {
    throw Error::usage(fmt::format("the digest of Source{} comes from a macro or from build.yaml", source.number))
        .at(source.place)
        .hint("change it there to " + digest);
  }
  return fmt::format("Source{} has the digest {}, and no longer {}", source.number, digest, source.sha256);
}

// If the new release is not there, the address may have a folder for each series of releases.
std::string update_release(const Settings& settings, Source source, const Strings& versions, SpecLines& spec) {
  try {
    return update_digest(settings, source, spec);
  } catch (const Error& error) {
    const std::string url = fetch::with_series(source.url, versions[0], versions[1]);
    if (url == source.url) throw;
    const std::string line = spec.line_at(source.place);
    const std::string moved = fetch::with_series(line, versions[0], versions[1]);
    if (moved == line) throw error.hint("if the release is at " + fetch::public_url(url) + ", change the spec by hand");
    spec.edit_lines([&](std::string& next) { return next == line && !(next = moved).empty(); });
    source.url = url;
    return update_digest(settings, source, spec) + ", in the folder of its new series";
  }
}

// An alternate of the old release would be built under the new number, so each one moves on or is removed. `versions`
// are the old one and the new one. `follows` tells that a macro has already put the new one into the URL.
std::string update_alternate(const Settings& settings, const Source& source, const Alternate& other, bool follows,
                             const Strings& versions, SpecLines& spec) {
  const auto moved = [&](const std::string& text) {
    return fetch::with_series(follows ? text : fetch::with_version(text, versions[0], versions[1]), versions[0],
                              versions[1]);
  };
  const std::string url = moved(other.url);
  std::string digest;
  try {
    if (follows || url != other.url) {
      const fetch::Fetched fetched = fetch_afresh(settings, {.url = url, .release = source.release});
      if (!fetch::has_digest(fetched.file, other.sha256)) digest = fetched.used.sha256;
    }
  } catch (const Error&) {
    // That place does not have the release.
  }
  // Two copies of one archive share a digest. Each call takes the first line that still has it.
  bool found = false;
  spec.edit_lines([&](std::string& line) {
    if (found || !is_directive(line, "ALTERNATE", source, other.sha256)) return false;
    found = true;
    const std::string written = words(line)[3];
    const std::string wanted = moved(written);
    if (!follows && wanted == written) digest.clear();
    if (digest.empty()) line = SpecLines::kRemoved;
    if (!digest.empty()) replace_digest(line = replace_all(line, written, wanted), other.sha256, digest);
    return true;
  });
  if (!found) {
    throw Error::usage(fmt::format("the alternate {} comes from a macro or from build.yaml, and is for {}",
                                   fetch::public_url(other.url), versions[0]))
        .at(source.place)
        .hint("remove it there, and run 'bld bump' again");
  }
  if (!digest.empty()) return fmt::format("the alternate {} has the digest {}", fetch::public_url(url), digest);
  return fmt::format("the alternate {} is removed, since it does not have {}", fetch::public_url(other.url),
                     versions[1]);
}

std::vector<const Source*> downloads_of(const Package& package) {
  std::vector<const Source*> sources;
  for (const Source& source : package.sources) {
    if (source.local.empty() && !source.optional) sources.push_back(&source);
  }
  return sources;
}

// With the spec's own sources, and in those folders first.
Plan plan_plainly(const Project& project, const std::string& package, const std::vector<fs::path>& folders = {}) {
  if (project.settings().installed && project.settings().specs.size() == 1)
    throw Error::usage("the starter specs are part of bld, and it does not edit them")
        .hint("copy the spec into a folder of your own, and name that with --specs");
  rpmspec::check_path_word("package name", package);
  config::Config settings = project.settings();
  settings.specs.insert(settings.specs.begin(), folders.begin(), folders.end());
  settings.source_overrides.clear();
  for (auto& entry : settings.packages) entry.second.source.clear();
  return Project(std::move(settings)).planner().plan({package});
}

void set_version(SpecLines& spec, const Package& package, const std::string& version) {
  // The version is the last word of the title, or else of the macro that the title names.
  for (const bool in_title : {true, false}) {
    const size_t count = spec.edit_lines([&](std::string& line) {
      const Strings parts = words(line);
      const bool fits =
          in_title
              ? has_text(line, "### RPM") && parts.size() > 4 && parts[3] == package.name && parts[4] == package.version
              : parts.size() == 3 && (parts[0] == "%define" || parts[0] == "%global") && parts[2] == package.version;
      if (fits) line.replace(line.rfind(package.version), package.version.size(), version);
      return fits;
    });
    if (count == 1) return;
  }
  throw Error::usage(fmt::format("no single line gives {} its version {}", package.name, package.version))
      .at({package.spec[0].path})
      .hint("change it by hand, and run 'bld checksum'");
}

}  // namespace

fetch::Fetched fetch_afresh(const Settings& settings, Source source) {
  // In a cache of its own there is no pin. apt keeps its index in the real one, and a repository is large.
  const os::TempDir scratch(settings.cache_dir);
  Settings apart = settings;
  apart.lock_file = scratch / "none";
  const bool is_plain = !fetch::Url(source.url).is_packed() && fetch::Url(source.url).scheme != "apt";
  if (is_plain) apart.cache_dir = scratch.path();
  source.sha256.clear();
  source.alternates.clear();
  const auto say = [](const std::string& text) {
    if (!has_text(text, "has no declared digest")) fmt::print(stderr, "{}\n", text);
  };
  fetch::Fetched fetched = fetch::Fetcher(apart, say).fetch(source);
  const fetch::DownloadCache cache(settings.cache_dir / "downloads");
  if (is_plain) fetched.file = cache.add(fetched.file, fetched.used.sha256);
  cache.add_origin(fetched.used.sha256, source.url, source.release);
  return fetched;
}

std::vector<SpecEdit> write_checksums(Project& project, const Strings& packages) {
  std::vector<SpecEdit> edits;
  for (const auto& name : packages) {
    const Plan plan = plan_plainly(project, name);
    SpecLines spec(plan.at(name));
    for (const Source* source : downloads_of(plan.at(name))) {
      if (std::string text = update_digest(project.settings(), *source, spec); !text.empty())
        edits.push_back({name, source->place.file, std::move(text)});
    }
    spec.save();
  }
  return edits;
}

std::vector<SpecEdit> bump_version(Project& project, const std::string& package, const std::string& version) {
  rpmspec::check_path_word("version", version);
  const Plan old_plan = plan_plainly(project, package);
  const Package& before = old_plan.at(package);
  if (before.version == version) return write_checksums(project, {package});
  SpecLines spec(before);
  set_version(spec, before, version);

  const std::string file = *spec.changed().begin();
  const os::TempDir overlay;
  const auto holds_it = [&](const fs::path& folder) { return os::is_within(file, folder); };
  const fs::path copy =
      overlay / fs::path(file).lexically_relative(*std::ranges::find_if(project.settings().specs, holds_it));
  os::write_file(copy, spec.text_of(file));
  const Plan plan = plan_plainly(project, package, {overlay.path()});
  if (plan.at(package).version != version)
    throw Error::usage("the spec computes its version").at({file}).hint("change it by hand, and run 'bld checksum'");

  std::vector<SpecEdit> edits{
      {package, file, fmt::format("the version is {}, and no longer {}", version, before.version)}};
  const auto is_kept = [&](const Source& source) {
    return std::ranges::find(before.sources, source.url, &Source::url) != before.sources.end();
  };
  const auto downloads = downloads_of(plan.at(package));
  if (!downloads.empty() && std::ranges::all_of(downloads, [&](const Source* source) { return is_kept(*source); })) {
    throw Error::usage(
        fmt::format("no source of {} follows its version, so {} would be built from the old one", package, version))
        .at({file})
        .hint("write %{realversion} in the URL, or change it by hand and run 'bld checksum'");
  }
  for (const Source* planned : downloads) {
    if (is_kept(*planned)) continue;
    Source source = *planned;
    if (source.place.file == copy) source.place.file = file;
    if (std::string text = update_release(project.settings(), source, {before.version, version}, spec); !text.empty())
      edits.push_back({package, source.place.file, std::move(text)});
    for (const Alternate& other : source.alternates) {
      const auto had_url = [&](const Source& old) {
        return std::ranges::count(old.alternates, other.url, &Alternate::url) > 0;
      };
      const auto had_digest = [&](const Source& old) {
        return std::ranges::count(old.alternates, other.sha256, &Alternate::sha256) > 0;
      };
      // One that the old version did not get stands in an %if, and was written for the new one.
      if (std::ranges::none_of(before.sources, had_digest)) continue;
      const bool follows = std::ranges::none_of(before.sources, had_url);
      edits.push_back({package, source.place.file,
                       update_alternate(project.settings(), source, other, follows, {before.version, version}, spec)});
    }
  }
  spec.save();
  return edits;
}

}  // namespace bld::app
