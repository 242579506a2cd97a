#include "plan/spec_reader.hpp"

#include "isa/level.hpp"
#include "os/replace.hpp"
#include "plan/draft.hpp"
#include "plan/identity.hpp"
#include "rpmspec/defaults.hpp"
#include "rpmspec/syntax.hpp"

namespace bld::plan {
namespace {

const Strings& costly_macro_names() {
  static const Strings names = [] {
    Strings all{"gccver", "compilerRealVersion", "compilerv"};
    for (const gpu::Kind* kind : gpu::kinds()) all.push_back("host_" + kind->key + "_root");
    return all;
  }();
  return names;
}

// cmsBuild knows by their names the packages whose folders other tools find by version: the projects, and data-X-Y.
bool takes_hash_in_version(const rpmspec::SpecText& text, const std::string& revision) {
  const Strings parts = split(text.name, '-');
  const bool data = parts.size() == 3 && parts[0] == "data" && parts[1].size() > 1 && parts[2].size() > 1 &&
                    parts[1][0] >= 'A' && parts[1][0] <= 'Z' && rpmspec::is_letter(parts[2][0]) &&
                    text.name.find_first_of("_.+") == std::string::npos;
  return !data && !text.name.starts_with("cmssw") && !text.name.starts_with("fwlite") &&
         text.find("NO_VERSION_SUFFIX") == nullptr && (revision == "1" || revision.starts_with("1."));
}

void show_local_sources(Reading& reading, const rpmspec::SpecText& text, const Facts& facts,
                        const rpmspec::Tree& tree) {
  reading.world.locate_sources = [&reading, &text, &tree, folder = facts.paths.sources](const std::string& command) {
    os::Replacements places;
    for (const auto* tags : {&reading.header.sources, &reading.header.patches}) {
      for (const rpmspec::SourceTag& tag : *tags) {
        if (tag.is_remote() || !has_text(command, (folder / tag.file_name).native())) continue;
        places.push_back(
            {folder / tag.file_name,
             tree.find_for(text.name, tag.text, tags == &reading.header.sources ? ".file" : ".patch").path()});
      }
    }
    std::ranges::sort(places, std::greater<>(), &os::Replacement::from);
    return os::replaced(command, places);
  };
}

void apply_plain_directives(Draft& draft) {
  const rpmspec::SpecText& text = *draft.text;
  Package& package = draft.package;
  for (const rpmspec::PlainDirective& directive : text.directives) {
    if (directive.text.name != "INSTALL_DEPENDENCIES" && directive.text.name != "UPLOAD_DEPENDENCIES") continue;
    for (const auto& name : words(directive.text.argument, " \t,")) {
      text.at(*directive.line, name, [&] { rpmspec::check_path_word("package name", name); });
      add_unique(package.companions, name);
    }
  }
  if (text.find("BUILDREQUIRE-TOOLFILE") != nullptr) {
    const auto is_toolfile = [](const std::string& name) { return name.ends_with("-toolfile"); };
    for (const auto& name : package.run_requires) {
      if (is_toolfile(name)) add_unique(package.build_requires, name);
    }
    std::erase_if(package.run_requires, is_toolfile);
  }
  if (text.find("NOCOMPILER") == nullptr) package.implicit_requires.push_back(kCompilerName);
  draft.hash_in_version = takes_hash_in_version(text, package.revision);
  rpmspec::read_env_steps(text, package.notes);
}

}  // namespace

SpecReader::SpecReader(const Settings& settings, platform::Platform& platform)
    : settings_(settings),
      platform_(platform),
      recall_(platform.memo()),
      arch_(settings.arch.empty() ? platform.host().default_arch() : settings.arch),
      tree_(settings.specs),
      base_(&rpmspec::default_macros()) {
  check_defines(settings);
  define_platform(base_, arch_, parse_level(settings.levels.at(0)).machine);
  base_.set_fallback([this](std::string_view name) { return costly_macro(name); });
  if (const auto found = tree_.find({"rpm-preamble.file"}))
    preamble_ = rpmspec::assemble_macros(rpmspec::includes_of(tree_), tree_.load(*found));
}

// Reading the preamble for each package would take half the time of a large plan.
const Reading* SpecReader::shared_preamble(const Facts& facts, trace::Shell& shell) const {
  if (settings_.packages.contains(facts.name) || facts.level != settings_.levels.at(0) || !facts.values.empty() ||
      !facts.default_level.empty()) {
    return nullptr;
  }
  const std::lock_guard lock(shared_mutex_);
  if (!shared_) shared_ = std::make_unique<Reading>(settings_, base_, preamble_, facts, ShellWorld(shell, &recall_));
  return shared_->suits_all() ? shared_.get() : nullptr;
}

std::optional<std::string> SpecReader::costly_macro(std::string_view name) const {
  if (!contains(costly_macro_names(), name)) return std::nullopt;
  std::optional<std::string> value = find_costly_macro(name);
  const std::lock_guard lock(mutex_);
  if (value) asked_.emplace(name, *value);
  return value;
}

Macros SpecReader::asked_macros() const {
  const std::lock_guard lock(mutex_);
  return asked_;
}

std::optional<std::string> SpecReader::find_costly_macro(std::string_view name) const {
  if (name.starts_with("host_")) {
    const auto& toolkit = platform_.toolkit(*gpu::find_kind(split(name, '_').at(1))).found();
    return toolkit ? std::optional(toolkit->prefix.string()) : std::nullopt;
  }
  const rpmspec::SpecText* text = settings_.system.contains(kCompilerName) ? nullptr : find(kCompilerName);
  const std::string version = text == nullptr                ? platform_.host().compiler.version
                              : has_text(text->version, "%") ? compiler_digits(arch_)
                                                             : split(text->version, '-')[0];
  return name == "compilerv" ? replace_all(version, ".", "") : version;
}

const rpmspec::SpecText* SpecReader::find(const std::string& name) const {
  std::unique_lock lock(mutex_);
  if (const auto known = texts_.find(name); known != texts_.end()) return &known->second;
  GeneratedSpec source = generated_.contains(name) ? generated_.at(name) : GeneratedSpec();
  lock.unlock();
  if (!source.file) {
    const auto found = tree_.find_spec(name);
    if (!found) return nullptr;
    source = {name, tree_.load(*found), found->folder};
  }
  rpmspec::SpecText text = rpmspec::assemble(rpmspec::includes_of(tree_), name, source.file, source.folder);

  lock.lock();
  return &texts_.try_emplace(name, std::move(text)).first->second;
}

void SpecReader::add(GeneratedSpec spec) {
  const std::lock_guard lock(mutex_);
  GeneratedSpec& known = generated_[spec.name];
  if (!known.file) known = std::move(spec);
}

std::string SpecReader::read_version(const rpmspec::SpecText& text, Facts facts, trace::Shell& shell) const {
  // An architecture that ends in gcc830 spells out the compiler's version.
  const std::string digits = compiler_digits(arch_);
  if (text.name == kCompilerName && digits.size() == 3 && text.find("USE_COMPILER_VERSION") == nullptr) {
    return {digits[0], '.', digits[1], '.', digits[2]};
  }
  std::string version = text.version;
  if (version.find_first_of("%$`'\"#") != std::string::npos) {
    facts.version = facts.full_version = "1.0";
    Reading reading(settings_, base_, preamble_, facts, ShellWorld(shell, &recall_), shared_preamble(facts, shell));
    show_local_sources(reading, text, facts, tree_);
    reading.read_header(text);
    text.at(*text.title, text.version, [&] {
      version = reading.expander.expand(version);
      if (version.find_first_of("$`'\"#") != std::string::npos) version = reading.world.shell("echo " + version);
    });
  }
  version = std::string(trim(version));
  text.at(*text.title, text.version, [&] { rpmspec::check_path_word("version", version); });
  return version;
}

// With package_vectorization, cmsdist has twins for some levels, and its specs say which level the original has. That
// counts if it is among `levels`, and is not a twin's.
void SpecReader::choose_levels(const rpmspec::SpecText& text, Facts& facts, trace::Shell& shell) const {
  if (std::ranges::none_of(text.parts, [](const auto& part) { return has_text(part.file->text, "default_microarch"); }))
    return;
  facts.default_level = facts.level;
  const auto twins = settings_.defines.find("package_vectorization");
  if (twins == settings_.defines.end() || twins->second.empty()) return;
  Facts unpinned = facts;
  unpinned.pins_level = false;
  Reading reading(settings_, base_, preamble_, unpinned, ShellWorld(shell, &recall_));
  show_local_sources(reading, text, facts, tree_);
  reading.read_header(text);
  for (const auto& [macro, level] :
       {std::pair("%{?default_microarch}", &facts.default_level), std::pair("%{?selected_microarch}", &facts.level)}) {
    const std::string flag = text.at(*text.title, "", [&, name = macro] { return reading.expander.expand(name); });
    const std::string own = replace_all(std::string(trim(flag)), "-march=", "");
    if (contains(settings_.levels, own) && !contains(words(twins->second), own)) *level = own;
  }
}

Draft SpecReader::read_header(const rpmspec::SpecText& text, const Facts& facts, trace::Shell& shell) const {
  Reading reading(settings_, base_, preamble_, facts, ShellWorld(shell, &recall_), shared_preamble(facts, shell));
  show_local_sources(reading, text, facts, tree_);
  const bool preamble_directs = reading.header.directives.count > 0;
  bool reads_level = false;
  reading.expander.watch([&](std::string_view name) { reads_level = reads_level || is_level_macro(name); });
  reading.read_header(text);

  Draft draft{.package = {.name = text.name,
                          .group = text.group,
                          .version = facts.version,
                          .revision = facts.revision,
                          .spec_folder = text.folder,
                          .default_level = facts.default_level,
                          .run_requires = mapped(reading.header.run_requires, &rpmspec::Requirement::name),
                          .build_requires = mapped(reading.header.build_requires, &rpmspec::Requirement::name),
                          .notes = reading.world.notes},
              .text = &text,
              .header = reading.header,
              .levels = {facts.level}};
  // This is how a generated package such as zlib_haswell names its one level.
  if (reading.own.find("vectorized_package")) {
    draft.levels = {text.at(*text.title, "", [&] {
      return std::string(parse_level(reading.expander.expand("%{vectorized_package}")).name);
    })};
  } else if (draft.header.directives.vectorize) {
    draft.levels = settings_.levels;
    draft.package.vectorized = true;
  }
  for (size_t index = 1; reads_level && index < draft.levels.size(); ++index) {
    Facts other_facts = facts;
    other_facts.level = draft.levels[index];
    Reading other(settings_, base_, preamble_, other_facts, ShellWorld(shell, &recall_));
    show_local_sources(other, text, other_facts, tree_);
    other.read_header(text);
    const auto planned = [](const rpmspec::Header& h) {
      return std::tie(h.run_requires, h.build_requires, h.sources, h.patches, h.directives.gpus);
    };
    if (planned(other.header) == planned(draft.header)) continue;
    throw text.locate(
        Error::usage("the sources or dependencies differ between {} and {}", facts.level, other_facts.level)
            .hint("list them for all levels, and choose among them in the sections"),
        *text.title);
  }

  std::vector<const rpmspec::SpecText*> hashed{&text};
  if (preamble_directs) hashed.push_back(&preamble_);
  draft.package.inputs = spec_inputs(hashed, reading.directives, reading.macros, costly_macro_names(),
                                     reading.world.answers, settings_.specs);
  if (facts.level == facts.default_level && facts.level != settings_.levels.at(0))
    draft.package.inputs.push_back({kOwnLevel, facts.level});
  draft.package.sees_specs = names_spec_folder(draft.package.inputs, text.folder);
  draft.package.source_checksums = facts.values;

  return draft;
}

Draft SpecReader::read_version_of(const rpmspec::SpecText& text, Facts facts, trace::Shell& shell) const {
  facts.full_version = facts.version;
  Draft draft = read_header(text, facts, shell);
  resolve_sources(draft, tree_);
  // A URL may hold the checksum of another source, which the first pass could not know.
  facts.values = source_checksum_macros(draft.package);
  if (facts.values.empty() && draft.levels[0] == facts.level) return draft;
  facts.level = draft.levels[0];
  draft = read_header(text, facts, shell);
  resolve_sources(draft, tree_);
  return draft;
}

Draft SpecReader::read(const rpmspec::SpecText& text, const std::string& version, trace::Shell& shell) const {
  const Strings misplaced = check_sections(text);
  Facts facts = planning_facts(text.name, settings_.levels.at(0));
  facts.group = text.group;
  facts.spec_folder = text.folder;
  if (const rpmspec::PlainDirective* revision = text.find("REVISION")) {
    facts.revision = revision->text.argument;
    text.at(*revision->line, facts.revision, [&] { rpmspec::check_path_word("revision", facts.revision); });
  }
  facts.version = read_version(text, facts, shell);
  choose_levels(text, facts, shell);
  Draft draft = read_version_of(text, facts, shell);
  if (!version.empty() && version != facts.version) {
    facts.version = version;
    const Strings own = mapped(draft.header.directives.digests, &rpmspec::Directives::Digest::sha256);
    draft = read_version_of(text, facts, shell);
    // What the spec's own version gets was written for that version, in an %else or in no %if at all.
    std::erase_if(draft.header.directives.digests, [&](const auto& digest) { return contains(own, digest.sha256); });
  }
  apply_plain_directives(draft);
  append(draft.package.notes, misplaced);
  append(draft.package.notes, slips_in(text));
  finish_sources(draft, settings_, tree_);
  draft.package.spec = rpmspec::files_of(text);
  if (may_download(draft.package.inputs)) draft.package.downloads = script_downloads(draft, shell);
  return draft;
}

std::vector<Source> SpecReader::script_downloads(const Draft& draft, trace::Shell& shell) const {
  std::vector<Source> downloads;
  const auto watcher = [&](rpmspec::Section section, std::string_view text, const rpmspec::Line& line,
                           bool is_command) {
    if (is_command && can_download(section) && !trim(text).starts_with('#'))
      find_downloads(text, line.place(), downloads);
  };
  try {
    if (rehearse(draft, watcher, shell).network) return {};
  } catch (const Error& error) {
    // The build reports it, if it is more than the lack of real dependencies here.
    if (error.kind() != Error::Kind::kUsage) throw;
  }
  for (Source& source : downloads) source.release = draft.package.name + " " + draft.package.version;
  return downloads;
}

Recipe SpecReader::rehearse(const Draft& draft, const rpmspec::LineWatcher& watcher, trace::Shell& shell) const {
  Package alone = draft.package;
  alone.full_version = alone.version;
  alone.run_requires = alone.build_requires = alone.implicit_requires = alone.implicit_build_requires = {};
  const std::string& level = draft.levels.at(0);
  Reading reading(settings_, base_, preamble_,
                  build_facts(settings_, {}, alone, level, planning_facts(alone.name, level).paths), {shell, &recall_});
  return rpmspec::expand_recipe(*draft.text, reading.expander, reading.header, reading.directives, watcher);
}

std::string SpecReader::evaluate(const std::string& text, const Plan& plan, const Package* package,
                                 trace::Shell& shell) const {
  Facts facts = planning_facts("", settings_.levels.at(0));
  facts.paths.root = settings_.root;
  facts.jobs = settings_.jobs;
  const rpmspec::SpecText* spec = nullptr;
  if (package != nullptr) {
    if (package->system) throw Error::usage("'{}' is a system package, and has no spec", package->name);
    spec = find(package->name);
    facts.paths.tree = settings_.root / plan.directory(*package);
    facts = build_facts(settings_, plan, *package, package->variants.at(0).level, facts.paths);
  }
  Reading reading(settings_, base_, preamble_, facts, {shell, nullptr});
  if (spec != nullptr) reading.read_header(*spec);
  try {
    return reading.expander.expand(text);
  } catch (const Error& error) {
    const std::string before = text.substr(0, reading.expander.error_offset());
    const size_t start = before.rfind('\n') + 1;
    const Place place{"<text>", static_cast<int>(std::ranges::count(before, '\n')) + 1,
                      static_cast<int>(before.size() - start) + 1};
    throw error.at(place, text.substr(start, text.find('\n', start) - start));
  }
}

}  // namespace bld::plan
