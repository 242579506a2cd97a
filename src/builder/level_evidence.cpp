#include "builder/level_evidence.hpp"

#include <fmt/format.h>

#include <list>

#include "audit/calls.hpp"
#include "audit/levels.hpp"
#include "base/stamps.hpp"
#include "builder/level_words.hpp"
#include "builder/lineage.hpp"
#include "isa/level.hpp"
#include "trace/watch.hpp"

namespace bld::builder {
namespace {

using Origin = ReadSource::Origin;

// The sources that are text. A binary input, such as a Fortran module, is made from one that the build has read too.
class Texts {
 public:
  explicit Texts(const std::vector<ReadSource>& sources) {
    std::map<fs::path, bool> of_toolchain;
    for (const ReadSource& source : sources) {
      const fs::path folder = source.file.parent_path();
      if (!of_toolchain.contains(folder)) of_toolchain[folder] = is_toolchain_folder(folder);
      if (source.origin == Origin::kShared && of_toolchain.at(folder)) continue;
      if (!os::is_readable_file(source.file)) {
        if (source.origin != Origin::kShared && gone.empty()) gone = source.name;
        continue;
      }
      const std::string_view bytes = mapped_.emplace_back(source.file).bytes();
      if (bytes.substr(0, 4096).find('\0') != std::string_view::npos) continue;
      names.push_back(&source);
      texts.push_back({bytes, source.origin == Origin::kShared});
    }
  }

  std::vector<const ReadSource*> names;
  std::vector<SourceText> texts;  // as `names`
  std::string gone;               // a source of its own that the build has deleted

 private:
  std::list<os::MappedFile> mapped_;
};

// Those that no other header names come first, since the rest may rely on them.
Strings headers_of(const LevelTree& tree) {
  Strings headers;
  std::set<std::string> included;
  for (const FileEntry& file : tree.artifact->files) {
    if (file.type != FileEntry::Type::kText || !audit::is_public_header(file.path)) continue;
    headers.push_back(file.path);
    for (const auto& line : lines(os::MappedFile(tree.tree / file.path).bytes())) {
      const Strings parts = trim(line).starts_with('#') ? words(line, "#<>\"/ \t\r") : Strings();
      if (!parts.empty() && parts[0] == "include") included.insert(parts.begin(), parts.end());
    }
  }
  std::stable_partition(headers.begin(), headers.end(),
                        [&](const fs::path& name) { return !included.contains(name.filename()); });
  for (auto& header : headers) header = tree.seen / header;
  return headers;
}

// A header that the package itself never reads may switch another into a mode of its own, such as one in which all is
// inline. The package's code knows nothing of that mode, so the other header counts only as the package reads it.
std::optional<std::string> first_following_header(const HeaderProbe& probe, const LevelTree& own,
                                                  const std::vector<ReadSource>& sources) {
  const Strings all = headers_of(own);
  std::optional<std::string> place = probe.difference(all);
  if (!place || place->empty()) return place;
  std::set<std::string> own_sources;
  for (const ReadSource& source : sources) own_sources.insert(source.name);
  const Strings read =
      without(all, [&](const std::string& header) { return !own_sources.contains(fs::path(header).filename()); });
  if (read.size() == all.size() || !contains(read, place->substr(0, place->rfind(':')))) return place;
  place = probe.difference(read);
  return place && place->empty() ? probe.difference(all, read) : place;
}

// Where a user's -I would lead, after all that the build itself named.
void add_header_folders(HeaderProbe& probe, const LevelTree& tree) {
  probe.trees.push_back(tree.seen);
  for (const FileEntry& file : tree.artifact->files) {
    const fs::path path = file.path;
    if (file.is_file() || (path.filename() != "include" && path.parent_path() != "include")) continue;
    append(probe.options, {path == "include" ? "-I" : "-idirafter", tree.seen / path});
  }
}

// What the package's own sources were compiled with, apart from the folders of the build.
void take_options(HeaderProbe& probe, const std::vector<audit::Call>& calls, const fs::path& build) {
  std::set<std::string> known;
  probe.cxx = std::ranges::any_of(calls, [](const audit::Call& call) {
    return !call.sources.empty() &&
           (has_text(call.compiler, "++") ||
            std::ranges::count(gpu::kinds(), call.compiler, &gpu::Kind::compiler) > 0 ||
            contains(words(".cc .cpp .cxx .C"), fs::path(call.sources[0]).extension().string()));
  });
  for (const audit::Call& call : calls) {
    if (call.sources.empty() || has_text(call.sources[0], "conftest") || has_text(call.folder.native(), "/CMakeFiles/"))
      continue;
    for (const std::string& option : call.options) {
      const bool is_folder =
          option.starts_with("-I/") || option.starts_with("-isystem/") || option.starts_with("-isystem=/");
      const std::string folder = is_folder ? option.substr(option.find('/')) : "";
      const bool is_standard = option.starts_with("-std=") && has_text(option, "++") == probe.cxx;
      if (is_folder ? os::is_within(folder, build) : !option.starts_with("-D") && !is_standard) continue;
      if (known.insert(is_folder ? folder : option.substr(0, option.find('='))).second)
        probe.options.push_back(is_folder ? "-I" + folder : option);
    }
  }
}

// Takes out of a text what differs between any two builds: the folders, the hashes and the name of the level.
std::string without_places(const Build& build, std::string text, const Stamps& hashes) {
  const std::string& level = build.variant.level;
  for (const std::string& place : Strings{build.stage.alias(), build.seen_files, build.root(), variant_tree("/", level),
                                          march_flags_in(build.variant.flags, level), level})
    text = replace_all(text, place, "");
  return masked(text, hashes);
}

// A build may set a macro by the level without any conditional: in an option, or in a header that it generates.
void add_settings(LevelEvidence& evidence, const Build& build, const std::vector<audit::Call>& calls,
                  std::vector<ReadSource> sources, const LevelTree& own) {
  Stamps hashes;
  for (const auto& [name, hash] : own.artifact->lineage.hashes) hashes[hash] = name;
  const auto plain = [&](std::string_view text) { return without_places(build, std::string(text), hashes); };
  std::set<std::string> options;
  for (const audit::Call& call : calls) {
    for (const std::string& option : call.sources.empty() ? Strings() : call.options) {
      if (option.size() > 2 && has_text("DUfm", option.substr(1, 1))) options.insert(option);
    }
  }
  for (const auto& flag : words(march_flags_in(build.variant.flags, build.variant.level))) options.erase(flag);

  std::set<std::string> parts;
  std::map<std::string, std::set<std::string>> values;
  for (const std::string& option : options) {
    parts.insert(plain(option));
    if (option[1] == 'D' || option[1] == 'U')
      values[option.substr(2, option.find_first_of("=(") - 2)].insert(plain(option));
  }
  for (const FileEntry& file : own.artifact->files) {
    if (file.type == FileEntry::Type::kText && audit::is_public_header(file.path))
      sources.push_back({file.path, own.tree / file.path});
  }
  const Texts all(sources);
  for (size_t i = 0; i < all.texts.size(); ++i) {
    if (all.names[i]->origin == Origin::kOwn) parts.insert(all.names[i]->name);
    if (all.names[i]->origin != Origin::kGenerated) continue;
    const std::string text = plain(all.texts[i].text);
    parts.insert(sha256(text));
    for (const auto& [name, value] : definitions_in(text)) values[name].insert(value);
  }
  evidence.configuration = sha256(join({parts.begin(), parts.end()}, "\n"));

  std::set<std::string, std::less<>> wanted;
  for (const auto& entry : values) wanted.insert(entry.first);
  for (size_t i = 0; i < all.texts.size() && !wanted.empty(); ++i) {
    for (const auto& name : all.texts[i].is_shared ? names_in(all.texts[i].text, wanted) : Strings()) {
      // A definition may hold a password.
      evidence.settings[name] = sha256(join({values[name].begin(), values[name].end()}, "\n")).substr(0, 16);
      evidence.named_in.emplace(name, all.names[i]->name);
    }
  }
}

// Also notes the dependencies whose archives were read.
std::vector<ReadSource> sources_read(const Build& build, const Observations& seen,
                                     const std::vector<LevelTree>& dependencies, fs::file_time_type start,
                                     LevelEvidence& evidence) {
  std::set<std::string> paths;
  for (const os::Access& access : seen.of_compilers) {
    if (access.kind == os::Access::Kind::kRead && access.found_file() && !access.by_loader) paths.insert(access.path);
  }
  std::vector<ReadSource> sources;
  if (trace::has_kind(seen.of_compilers, os::Access::Kind::kUnknown)) {
    sources = all_headers(dependencies);
    for (const LevelTree& dependency : dependencies) evidence.linked.push_back(dependency.package->name);
    evidence.shared.emplace_back("the host's headers, whose use nobody has observed");
  }
  std::map<std::string, const LevelTree*> by_hash;
  Stamps hashes;
  for (const LevelTree& dependency : dependencies) {
    by_hash[dependency.package->hash] = &dependency;
    hashes[dependency.package->hash];
  }
  const fs::path work = fs::weakly_canonical(build.shared);
  for (const std::string& path : paths) {
    ReadSource source{path, build.on_host(path)};
    visit_stamps(path, hashes, [&](size_t at, const auto& hash) {
      const std::string& name = by_hash.at(hash.first)->package->name;
      const std::string inside = path.substr(std::min(at + kHashLength + 1, path.size()));
      source.name = name + ":" + replace_all(inside, (variant_tree("", build.variant.level) / "").native(), "");
      if (path.ends_with(".a")) add_unique(evidence.linked, name);
    });
    const auto holds_it = [&](const fs::path& folder) { return os::is_within(source.file, folder); };
    if (source.name == path && (holds_it(build.shared) || holds_it(work) || holds_it(build.stage.tree()))) {
      std::error_code gone;
      source.name = source.file.filename();
      source.origin = fs::last_write_time(source.file, gone) >= start ? Origin::kGenerated : Origin::kOwn;
    }
    sources.push_back(std::move(source));
  }
  return sources;
}

}  // namespace

std::vector<ReadSource> all_headers(const std::vector<LevelTree>& dependencies) {
  std::vector<ReadSource> headers;
  for (const LevelTree& tree : dependencies) {
    for (const FileEntry& file : tree.artifact->files) {
      if (file.is_file() && audit::is_public_header(file.path))
        headers.push_back({tree.package->name + ":" + file.path, tree.tree / file.path});
    }
  }
  return headers;
}

void add_following_places(LevelEvidence& evidence, HeaderProbe probe, const LevelTree& own,
                          const std::vector<LevelTree>& dependencies, const std::vector<Dependency>& system,
                          const std::vector<ReadSource>& sources) {
  // A dependency that has this level has had its headers judged, and more exactly than their text would tell.
  std::vector<ReadSource> open;
  for (const ReadSource& source : sources) {
    const LevelTree* owner =
        find_by(dependencies, owner_of(source.name), [](auto& tree) { return tree.package->name; });
    if (owner != nullptr && owner->package->mixes_levels) continue;
    if (owner == nullptr || owner->artifact->level != probe.level) {
      open.push_back(source);
    } else if (offers_following_headers(*owner->artifact) && audit::is_public_header(source.name)) {
      evidence.shared.push_back(source.name);
    }
  }
  const Texts all(open);
  std::optional<Strings> macros = all.texts.empty() ? Strings() : probe.level_macros();
  if (macros) append(*macros, vector_words());
  if (!macros) evidence.shared.emplace_back("all that it has read, since no C preprocessor tells the level's macros");
  for (const auto& [file, line, in_record] : find_following_lines(all.texts, macros.value_or(Strings()))) {
    const std::string place = fmt::format("{}:{}", all.names[file]->name, line);
    if (all.texts[file].is_shared) {
      evidence.shared.push_back(all.names[file]->name);
      continue;
    }
    if (evidence.inside.empty()) evidence.inside = place;
    if (evidence.record.empty() && in_record) evidence.record = place;
  }
  if (evidence.inside.empty() && !all.gone.empty()) evidence.inside = all.gone + ", which the build has deleted";

  add_header_folders(probe, own);
  for (const LevelTree& dependency : dependencies) add_header_folders(probe, dependency);
  for (const Dependency& package : system) {
    const fs::path folder = fs::path(package.system_prefix) / "include";
    append(probe.options, {"-idirafter", folder, "-idirafter", folder / package.name});
  }
  const std::optional<std::string> place = first_following_header(probe, own, sources);
  evidence.offered =
      replace_all(place.value_or("a place that the preprocessor cannot reach"), (own.seen / "").native(), "");
}

Mixing find_mixing(const Build& build, const Observations& seen, const Artifact& artifact, fs::file_time_type start) {
  const std::string& baseline = build.package().variants.front().level;
  const std::string& level = build.variant.level;
  Mixing mixing{Mixing::kFree, "it is the baseline"};
  if (!build.package().vectorized) return mixing;
  const Stage& stage = build.stage;
  std::vector<LevelTree> dependencies;
  for (const Manifest* package : build.visible.packages) {
    const fs::path tree = package->tree(package->directory(), level);
    dependencies.push_back({package, &package->artifact_for(level), build.root() / tree, stage.alias() / tree});
  }
  const Manifest manifest = describe_package(build.job.plan, build.package(), build.recipe, build.paths);
  const LevelTree own{&manifest, &artifact, stage.tree(), stage.seen_tree()};
  const std::vector<audit::Call> calls = audit::read_calls(build.shim_folder());
  const std::vector<ReadSource> sources = sources_read(build, seen, dependencies, start, mixing.evidence);
  add_settings(mixing.evidence, build, calls, sources, own);
  if (level == baseline) return mixing;

  const os::TempDir scratch(build.folder / "files");
  HeaderProbe probe{build.box(false), build.opening("env.sh", false),
                    scratch.path(),   build.seen_files / scratch.path().filename(),
                    baseline,         level,
                    artifact.flags,   [&](const fs::path& path) { return build.on_host(path); }};
  take_options(probe, calls, build.paths.build);
  add_following_places(mixing.evidence, probe, own, dependencies, build.visible.system, sources);
  return judge_mixing(std::move(mixing.evidence), own, dependencies, baseline);
}

}  // namespace bld::builder
