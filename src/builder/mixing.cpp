#include "builder/mixing.hpp"

#include <fmt/format.h>

#include <set>

#include "audit/code_files.hpp"
#include "audit/levels.hpp"
#include "elf/info.hpp"
#include "elf/layout.hpp"
#include "elf/sections.hpp"
#include "finish/runpath.hpp"
#include "isa/level.hpp"
#include "store/artifact.hpp"

namespace bld::builder {
namespace {

// Its programs and shared libraries. The sections of a filter are those of the library.
Strings linked_files(const LevelTree& tree, bool with_programs = true) {
  Strings files;
  for (const FileEntry& file : tree.artifact->files) {
    if (file.type == FileEntry::Type::kLibrary || (with_programs && file.type == FileEntry::Type::kProgram))
      files.push_back(file.path);
  }
  return files;
}

bool has_libraries(const Artifact& artifact) {
  return !artifact.library_dirs.empty() ||
         std::ranges::any_of(artifact.files, [](const FileEntry& file) { return file.path.ends_with(".a"); });
}

bool opens_libraries(const LevelTree& tree, bool with_programs) {
  return std::ranges::any_of(linked_files(tree, with_programs), [&](const std::string& file) {
    return elf::imports_any(tree.tree / file, {"dlopen", "dlmopen"});
  });
}

// Whether a demangled name is made of nothing but the standard library's names and the language's own.
bool is_standard(std::string_view name) {
  static const Strings known = words(
      "std __gnu_cxx __cxxabiv1 void bool char wchar_t char8_t char16_t char32_t short int long float double signed "
      "unsigned __int128 const volatile true false operator new delete decltype nullptr noexcept abi cxx11 vtable VTT "
      "typeinfo name guard variable for thunk to non virtual");
  for (const std::string& word : words(name, " <>(),*&[]=!+-~/%|^{}#")) {
    const std::string top = word.substr(0, word.find(':'));
    if (!top.empty() && std::isdigit(static_cast<unsigned char>(top[0])) == 0 && !contains(known, top)) return false;
  }
  return true;
}

// The inline functions, templates and their data, of which the loader takes one package's copy for all.
std::set<std::string> merged_names(const LevelTree& tree, bool with_programs) {
  std::set<std::string> names;
  for (const std::string& file : linked_files(tree, with_programs)) {
    for (std::string& symbol : elf::merged_symbols(tree.tree / file)) {
      if (symbol.starts_with("_Z")) names.insert(std::move(symbol));
    }
  }
  return names;
}

// The first that is not the standard library's alone, whose text is among the shared headers.
std::string first_own_name(const std::set<std::string>& symbols, auto&& counts) {
  constexpr size_t kLongest = 120;
  for (const std::string& symbol : symbols) {
    if (!counts(symbol)) continue;
    if (const std::string name = audit::demangled(symbol); !is_standard(name)) return name.substr(0, kLongest);
  }
  return "";
}

// Whether the build of a package may have read that header.
bool may_have_read(const LevelTree& reader, const std::string& header) {
  const std::string owner = owner_of(header);
  if (!owner.empty()) {
    return owner == reader.package->name || reader.artifact->lineage.hashes.contains(owner) ||
           find_by(reader.package->dependencies, owner, &Dependency::name) != nullptr;
  }
  // An image is hashed as a whole, so a build in it records no reads.
  const bool is_recorded = reader.artifact->observed != Observed::kNothing && reader.package->image().empty();
  return header.starts_with('/') && (!is_recorded || reader.artifact->reads.contains(header));
}

class MixingJudge {
 public:
  MixingJudge(LevelEvidence evidence, const LevelTree& own, const std::vector<LevelTree>& dependencies)
      : evidence_(std::move(evidence)), own_(own), level_(own.artifact->level) {
    for (const std::string& file : linked_files(own)) {
      for (const fs::path name : elf::inspect(own.tree / file).value_or(elf::Info()).needed)
        needed_.insert(name.filename());
    }
    // Dependents come last, and bring along all that they need.
    std::set<std::string> names(evidence_.linked.begin(), evidence_.linked.end());
    const bool opens = opens_libraries(own, true);
    for (auto next = dependencies.rbegin(); next != dependencies.rend(); ++next) {
      const std::string& name = next->package->name;
      const bool may_be_opened = opens && std::ranges::count(own.package->dependencies, name, &Dependency::name) > 0;
      const bool is_linked = names.contains(name) || gives_needed(*next->artifact);
      if (has_libraries(*next->artifact) && (is_linked || may_be_opened)) loaded_.push_back(&*next);
      if (!is_linked) continue;
      for (const Dependency& below : next->package->dependencies) names.insert(below.name);
      if (next->artifact->is_bound() && has_libraries(*next->artifact)) bound_.push_back(&*next);
      // The code of an archive is now the package's own.
      const std::string& inside = next->artifact->mixing.evidence.inside;
      if (contains(evidence_.linked, name) && evidence_.inside.empty() && !inside.empty())
        evidence_.inside = name + "'s " + inside;
    }
  }

  Mixing judge(const std::string& baseline) const {
    Mixing mixing{.rule = Mixing::kWithheld, .why = reason_to_withhold(), .evidence = evidence_};
    if (!mixing.why.empty()) return mixing;
    mixing.why = reason_to_bind(baseline);
    mixing.rule = mixing.why.empty() ? Mixing::kFree : Mixing::kBound;
    if (mixing.why.empty()) {
      mixing.why = reason_to_free(baseline);
    } else if (const std::string opener = plugin_opener(); !opener.empty()) {
      mixing.on_request = true;
      mixing.why += fmt::format("; and {} opens plugins, which may be of {}", opener, baseline);
    }
    return mixing;
  }

 private:
  bool gives_needed(const Artifact& artifact) const {
    return std::ranges::any_of(artifact.files, [&](const FileEntry& file) {
      return needed_.contains(file.path.substr(file.path.rfind('/') + 1));
    });
  }

  // What of `follower`, which would run at this level, also lies in the baseline's code of `other`.
  std::string crossing(const LevelTree& follower, const LevelEvidence& evidence, const LevelTree& other) const {
    for (const std::string& header : evidence.shared) {
      const bool is_excused = follower.package->mixes_levels && owner_of(header) != other.package->name;
      if (!is_excused && may_have_read(other, header))
        return fmt::format("shares with {} a header that follows the level: {}", follower.package->name, header);
    }
    if (!evidence.follows_level() || follower.package->mixes_levels) return "";
    const std::set<std::string> theirs = merged_names(other, false);
    const std::string name =
        first_own_name(merged_names(follower, true), [&](auto& one) { return theirs.contains(one); });
    if (name.empty()) return "";
    return fmt::format("defines {} as {} does, whose sources follow the level", name, follower.package->name);
  }

  std::string reason_to_withhold() const {
    for (const LevelTree* other : loaded_) {
      if (other->artifact->level == level_) continue;
      const std::string start = fmt::format("{} has no {} variant, and ", other->package->name, level_);
      for (const LevelTree* bound : bound_) {
        if (std::ranges::count(other->package->dependencies, bound->package->name, &Dependency::name) > 0)
          return fmt::format("{}would load the baseline of {}, which is bound", start, bound->package->name);
      }
      if (other->package->mixes_levels) continue;
      if (const std::string what = crossing(own_, evidence_, *other); !what.empty()) return start + what;
      for (const LevelTree* bound : bound_) {
        if (const std::string what = crossing(*bound, bound->artifact->mixing.evidence, *other); !what.empty())
          return start + what;
      }
    }
    return own_.package->mixes_levels ? "" : clash_with_system_package();
  }

  // Such a package has one level, and its prefix tells which headers go with which libraries.
  std::string clash_with_system_package() const {
    for (const Dependency& package : own_.package->dependencies) {
      const fs::path prefix = package.system_prefix;
      const auto is_its = [&](const std::string& header) { return os::is_within(header, prefix); };
      const auto gives = [&](const std::string& name) {
        return os::is_present(prefix / "lib" / name) || os::is_present(prefix / "lib64" / name);
      };
      if (prefix.empty() || prefix == "/usr" || prefix == "/" || std::ranges::none_of(needed_, gives)) continue;
      if (const auto header = std::ranges::find_if(evidence_.shared, is_its); header != evidence_.shared.end())
        return fmt::format("{} has no {} variant, and its header {} follows the level", package.name, level_, *header);
    }
    return "";
  }

  std::string reason_to_bind(const std::string& baseline) const {
    if (!bound_.empty()) return fmt::format("it is linked to {}, which is bound", bound_.front()->package->name);
    if (own_.package->mixes_levels || !evidence_.follows_level()) return "";
    if (!evidence_.offered.empty())
      return fmt::format("its headers mean something else than at {}, first at {}", baseline, evidence_.offered);
    if (!evidence_.shared.empty())
      return fmt::format("other code may read {} too, which follows the level", evidence_.shared.front());
    if (!evidence_.record.empty() && !own_.artifact->library_dirs.empty())
      return fmt::format("the record at {} follows the level, and other code may have a copy of it", evidence_.record);
    const std::string start = fmt::format("its sources follow the level, first at {}, and ", evidence_.inside);
    if (const std::string name = first_own_name(merged_names(own_, true), [](auto&) { return true; }); !name.empty())
      return fmt::format("{}the loader may merge its {} with another's copy", start, name);
    // The files of one package are free only because they all get the same level.
    const Strings libraries = linked_files(own_, false);
    for (const std::string& file : libraries.size() > 1 ? libraries : Strings()) {
      if (!elf::takes_filter(own_.tree / file))
        return fmt::format("{}{} would stay at {} beside the rest", start, file, baseline);
    }
    return "";
  }

  std::string reason_to_free(const std::string& baseline) const {
    if (own_.package->mixes_levels) return "the spec has ## MIXES_LEVELS";
    if (evidence_.inside.empty()) return "nothing that it compiles or offers means something else than at " + baseline;
    return fmt::format("only its private sources follow the level, first at {}, and the loader merges nothing of them",
                       evidence_.inside);
  }

  // A plugin may be built later, by anyone, and the path by which it is opened leads to its baseline.
  std::string plugin_opener() const {
    if (own_.package->mixes_levels || !find_by(own_.artifact->files, FileEntry::Type::kProgram, &FileEntry::type))
      return "";
    if (opens_libraries(own_, true)) return "it";
    const auto opener = std::ranges::find_if(loaded_, [](auto* tree) { return opens_libraries(*tree, false); });
    return opener != loaded_.end() ? (*opener)->package->name : "";
  }

  LevelEvidence evidence_;
  const LevelTree& own_;
  const std::string& level_;
  std::set<std::string> needed_;          // the libraries that its files name
  std::vector<const LevelTree*> loaded_;  // the dependencies whose code may be in its processes
  std::vector<const LevelTree*> bound_;   // those of them that it links at this very level
};

}  // namespace

std::string owner_of(const std::string& header) {
  const size_t colon = header.find(':');
  return colon < header.find('/') ? header.substr(0, colon) : "";
}

bool offers_following_headers(const Artifact& artifact) {
  // Earlier releases kept no evidence.
  const LevelEvidence& evidence = artifact.mixing.evidence;
  return artifact.is_bound() && (!evidence.offered.empty() || evidence.configuration.empty());
}

Mixing judge_mixing(LevelEvidence evidence, const LevelTree& own, const std::vector<LevelTree>& dependencies,
                    const std::string& baseline) {
  return MixingJudge(std::move(evidence), own, dependencies).judge(baseline);
}

LevelEvidence beside_baseline(const LevelTree& own, const LevelTree& baseline) {
  LevelEvidence evidence = own.artifact->mixing.evidence;
  const LevelEvidence& theirs = baseline.artifact->mixing.evidence;
  if (evidence.offered.empty())
    evidence.offered = audit::differing_interface(*baseline.artifact, baseline.tree, *own.artifact, own.tree);
  if (evidence.inside.empty() && evidence.configuration != theirs.configuration)
    evidence.inside = "its options or its choice of sources";
  if (evidence.configuration.empty() || theirs.configuration.empty()) return evidence;
  for (const auto& [one, other] :
       {std::pair(&own.artifact->mixing.evidence, &theirs), {&theirs, &own.artifact->mixing.evidence}}) {
    for (const auto& [name, value] : one->settings) {
      if (other->settings.contains(name) && other->settings.at(name) == value) continue;
      const std::string& header = one->named_in.at(name);
      if (own.artifact->find(header) == nullptr) {
        add_unique(evidence.shared, header);
      } else if (evidence.offered.empty()) {
        evidence.offered = fmt::format("{}, by the macro {}", header, name);
      }
    }
  }
  return evidence;
}

bool is_stricter(const Mixing& mixing, const Mixing& other) {
  const auto rank = [](const Mixing& one) {
    return one.rule == Mixing::kWithheld ? 3 : one.on_request ? 2 : one.rule == Mixing::kBound ? 1 : 0;
  };
  return rank(mixing) > rank(other);
}

void apply_mixing(Artifact& artifact, const fs::path& tree, const fs::path& root) {
  if (artifact.mixing.rule == Mixing::kFree) return;
  if (artifact.is_bound()) {
    const store::HardLinks hard_links = store::find_hard_links(tree);
    finish::bind_to_level(tree, artifact.level);
    store::restore_hard_links(tree, hard_links);
  }
  if (artifact.is_withheld()) {
    os::remove_tree(tree);
    fs::create_directory(tree);
    artifact.has_results = false;
  }
  artifact.files = store::scan_tree(tree, root, parse_level(artifact.level).machine);
  artifact.library_dirs = store::library_dirs(artifact.files);
}

AuditReport audit_of_withheld(const Artifact& artifact) {
  AuditReport report{{{Finding::Severity::kWarning, "mixing", "",
                       fmt::format("the baseline serves at {}: {}\n  hint: give that package '## VECTORIZE', or "
                                   "'## MIXES_LEVELS' if the difference is harmless",
                                   artifact.level, artifact.mixing.why)}}};
  report.settle_grade();
  return report;
}

}  // namespace bld::builder
