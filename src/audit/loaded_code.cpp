#include "audit/loaded_code.hpp"

#include <fmt/format.h>

#include <set>

#include "audit/instructions.hpp"
#include "audit/loader.hpp"
#include "audit/tree_files.hpp"
#include "base/layout.hpp"
#include "elf/host_libraries.hpp"
#include "elf/info.hpp"
#include "elf/sections.hpp"
#include "isa/instruction_set.hpp"
#include "isa/level.hpp"

namespace bld::audit {
namespace {

// A program or a library, by its installed path.
struct Loaded {
  std::string name;  // for a message
  const Provider* provider = nullptr;
  std::vector<fs::path> needed;
  std::string unfound;  // one that it needs, and that its RUNPATH does not lead to
  CodeFile code;        // read only if it may have something above the level
  std::string open;     // why it is not known to run at the level; nothing for the package's own files
  std::optional<Strings> weak;
};

class LoadAudit {
 public:
  LoadAudit(const VariantInput& input, const std::vector<CodeFile>& files)
      : input_(input), level_(parse_level(input.level)), files_(files), loader_(input) {}

  std::vector<Finding> run() {
    for (const CodeFile& file : files_) {
      if (file.linked && !file.packed) check(file);
    }
    for (const std::string& name : os::list_tree(input_.tree)) {
      if (fs::is_symlink(input_.tree / name)) check_link(name);
    }
    for (const auto& [what, files] : open_) {
      findings_.push_back(
          {Finding::Severity::kAllowed,
           "dependencies",
           files.front(),
           what + (files.size() > 1 ? "; so does " + some_of(Strings(files.begin() + 1, files.end())) : ""),
           {{"reason", "elsewhere"}, {"grade", grade::kAssumed}}});
    }
    for (const Provider& provider : input_.dependencies) {
      if (!is_higher(provider) || provider.artifact->audit.code_files == 0 || refused_.contains(provider.name))
        continue;
      const char* effect = provider.has_own_level
                               ? "an older CPU needs a twin in its place, which only SCRAM chooses"
                               : "nothing here is linked to code of it that needs that, but may start or open some";
      findings_.push_back(
          {Finding::Severity::kWarning,
           "dependencies",
           "",
           fmt::format("its dependency {} is built for {}; {}", provider.name, provider.artifact->level, effect),
           {{"grade", grade::kAssumed}}});
    }
    return std::move(findings_);
  }

 private:
  bool is_higher(const Provider& provider) const {
    return provider.artifact != nullptr && !parse_level(provider.artifact->level).runs_on(level_);
  }

  // What the dependency's own audit let through in the file of that name, or in any. The one with a call is best.
  static const Finding* finding_about(const Provider& provider, const fs::path& name) {
    const Finding* best = nullptr;
    for (size_t i = 0; provider.artifact != nullptr && i < provider.artifact->audit.findings.size(); ++i) {
      const Finding& finding = provider.artifact->audit.findings[i];
      if (!finding.details.contains("function") || (!name.empty() && fs::path(finding.file).filename() != name))
        continue;
      if (best == nullptr || finding.details.contains("call")) best = &finding;
    }
    return best;
  }

  const Provider* owner_of(const fs::path& path) const {
    const auto found = std::ranges::find_if(input_.dependencies, [&](const Provider& provider) {
      return provider.has_own_prefix() && os::is_within(path, fs::weakly_canonical(provider.prefix));
    });
    return found != input_.dependencies.end() ? &*found : nullptr;
  }

  // The package's other levels count too.
  bool is_own(const fs::path& path) const {
    const fs::path above = loader_.own_tree().parent_path();
    return os::is_within(path, above.filename() == layout::kVariants ? above.parent_path() : loader_.own_tree());
  }

  void check_link(const std::string& name) {
    const std::optional<fs::path> target = loader_.resolve(loader_.own_tree() / name);
    const fs::path named =
        os::absolute_path((loader_.own_tree() / name).parent_path() / fs::read_symlink(input_.tree / name));
    if (is_own(target.value_or(named))) return;
    // What is missing here may exist on another machine.
    if (!target) return open_["leads out of the package, to nothing that bld could read"].push_back(name);
    const Provider* owner = owner_of(*target);
    if (owner != nullptr && !owner->system && !is_higher(*owner) && owner->artifact->audit.grade == grade::kProved)
      return;
    const fs::path file = loader_.on_disk(*target);
    if (fs::is_directory(file) ||
        (fs::is_regular_file(file) && (!os::is_readable_file(file) || is_code_or_program(file))))
      open_["leads out of the package, to code that is not proved"].push_back(name);
  }

  static bool is_code_or_program(const fs::path& file) {
    return ::access(file.c_str(), X_OK) == 0 || elf::visit_parts(file, [](const elf::Part&) {});
  }

  static bool is_proved(const CodeFile& file) {
    return file.problem.empty() && file.marked == nullptr && std::ranges::all_of(file.excesses, &NamedExcess::proved);
  }

  Loaded& load(const fs::path& path) {
    const auto [entry, is_new] = loaded_.try_emplace(path);
    Loaded& loaded = entry->second;
    if (!is_new) return loaded;
    loaded.name = path.filename();
    const elf::Info info = elf::inspect(loader_.on_disk(path)).value_or(elf::Info());
    for (const auto& name : info.needed) {
      const auto found = loader_.find_library(name, info.runpath, path.parent_path());
      if (found) loaded.needed.push_back(*found);
      // A system package's profile script may put it on the library path.
      if (!found && !elf::is_driver_library(name) && !is_runtime_library(name)) loaded.unfound = name;
    }
    const auto own = std::ranges::find(files_, path.lexically_relative(loader_.own_tree()).string(), &CodeFile::name);
    if (own != files_.end()) loaded.code = *own;
    if (is_own(path)) return loaded;
    const Provider* owner = owner_of(path);
    if (owner != nullptr) loaded.name += " of " + owner->name;
    if (owner != nullptr && owner->has_own_level && is_higher(*owner)) {
      loaded.open = "is built for " + owner->artifact->level;
    } else if (owner != nullptr && !owner->system) {
      loaded.provider = owner;
      const auto is_open = [&](const Finding& finding) {
        return finding.details.contains("grade") && fs::path(finding.file).filename() == path.filename();
      };
      if (is_higher(*owner) || finding_about(*owner, path.filename()) != nullptr)
        loaded.code = read_code_file(path, path.filename(), level_);
      if (std::ranges::any_of(owner->artifact->audit.findings, is_open) || !is_proved(loaded.code))
        loaded.open = "is not proved";
    } else if (const std::string soname = info.soname.empty() ? path.filename().string() : info.soname;
               is_runtime_library(soname)) {
      // Each machine has a C library that runs on it, but a site's compiler was built for one of them.
      if (owner != nullptr && !is_proved(read_code_file(loader_.on_disk(path), path.filename(), level_)))
        loaded.open = "is not proved";
    } else if (!elf::is_driver_library(soname)) {
      loaded.open = "bld has not built, and does not read";
    }
    return loaded;
  }

  const Strings& weak_symbols_of(const fs::path& path) {
    std::optional<Strings>& weak = load(path).weak;
    return weak ? *weak : weak.emplace(elf::weak_symbols(loader_.on_disk(path)));
  }

  void check(const CodeFile& file) {
    // In the order in which the loader looks for a symbol.
    std::vector<fs::path> order{loader_.own_tree() / file.name};
    for (size_t i = 0; i < order.size(); ++i) {
      for (const fs::path& needed : load(order[i]).needed) add_unique(order, needed);
    }
    const auto first_open = std::ranges::find_if(
        order, [&](const fs::path& path) { return !load(path).open.empty() || !load(path).unfound.empty(); });
    if (first_open != order.end()) {
      const Loaded& library = load(*first_open);
      open_[library.open.empty() ? fmt::format("loads {}, which bld has not found", library.unfound)
                                 : fmt::format("loads {}, which {}", library.name, library.open)]
          .push_back(file.name);
    }
    isa::HighSymbols imports;
    for (const fs::path& path : order) {
      const Loaded& library = load(path);
      if (library.provider != nullptr && is_higher(*library.provider) && refuse_level(file, library)) return;
      if (path != order[0]) imports.insert(library.code.exports.begin(), library.code.exports.end());
      check_copies(file, order, path);
    }
    if (imports.empty()) return;
    CodeFile calls = read_code_file(input_.tree / file.name, file.name, level_, imports);
    std::erase_if(calls.excesses, [](const NamedExcess& excess) { return !excess.imported; });
    append(findings_, judge_instructions({.name = calls.name, .program = calls.program, .excesses = calls.excesses},
                                         level_, {}, nullptr));
  }

  bool refuse_level(const CodeFile& file, const Loaded& library) {
    const auto excess = std::ranges::find_if(library.code.excesses, &NamedExcess::fails);
    if (excess == library.code.excesses.end()) return false;
    const Provider& provider = *library.provider;
    refused_.insert(provider.name);
    findings_.push_back(
        {Finding::Severity::kError,
         "dependencies",
         file.name,
         fmt::format(
             "loads {}, which is built for {}, above {}: {} holds '{}'\n  hint: require a {} that is built for {}",
             library.name, provider.artifact->level, level_.name, excess->name, excess->example, provider.name,
             level_.name),
         {{"function", excess->name}, {"instruction", excess->example}, {"needs", provider.artifact->level}}});
    return true;
  }

  void check_copies(const CodeFile& file, const std::vector<fs::path>& order, const fs::path& path) {
    const Loaded& high = load(path);
    for (const auto& [symbol, needs] : high.code.exports) {
      const auto defines = [&, &name = symbol](const fs::path& other) {
        return std::ranges::binary_search(weak_symbols_of(other), name);
      };
      if (!defines(path) || *std::ranges::find_if(order, defines) != path) continue;
      for (const fs::path& other : order) {
        if (!defines(other) || load(other).code.exports.contains(symbol) || !merged_.emplace(path, other).second)
          continue;
        Finding finding{
            Finding::Severity::kError,
            "instructions",
            file.name,
            fmt::format("{} and {} both define {}, and the loader gives all callers the first one's copy, which needs "
                        "{}, above {}",
                        high.name, load(other).name, demangled(symbol), isa::extension_names(level_, needs.possible),
                        level_.name),
            {{"reason", "merged"},
             {"function", demangled(symbol)},
             {"certain", "the loader merges the copies, whatever the program chooses"}}};
        const Finding* cause = high.provider != nullptr ? finding_about(*high.provider, path.filename()) : nullptr;
        if (cause != nullptr && cause->details.contains("call")) {
          finding.message += "\n  that copy comes from: " + (finding.details["call"] = cause->details.at("call"));
        }
        finding.message += fmt::format("\n  hint: {}", kMergeHint);
        findings_.push_back(std::move(finding));
      }
    }
  }

  const VariantInput& input_;
  const Level& level_;
  const std::vector<CodeFile>& files_;
  LoaderView loader_;
  std::map<fs::path, Loaded> loaded_;
  std::map<std::string, Strings> open_;  // the files of the package, by what they do
  std::set<std::string> refused_;
  std::set<std::pair<fs::path, fs::path>> merged_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> audit_loaded_code(const VariantInput& input, const std::vector<CodeFile>& files) {
  return LoadAudit(input, files).run();
}

}  // namespace bld::audit
