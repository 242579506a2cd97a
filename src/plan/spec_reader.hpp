#pragma once

#include "plan/driver_macros.hpp"
#include "plan/generators.hpp"
#include "plan/reading.hpp"
#include "platform/platform.hpp"
#include "rpmspec/scripts.hpp"

namespace bld::plan {

// A package as far as its own spec tells: without its hash, its variants and its dependencies' part in them.
struct Draft {
  Package package;
  const rpmspec::SpecText* text = nullptr;  // null for a system package
  rpmspec::Header header;
  Strings levels;
  bool hash_in_version = true;
};

// Reads specs, with the macros that the settings give. Safe between threads, each with a shell of its own.
class SpecReader {
 public:
  SpecReader(const Settings& settings, platform::Platform& platform);

  const Settings& settings() const { return settings_; }
  platform::Platform& platform() const { return platform_; }
  const std::string& arch() const { return arch_; }
  const rpmspec::Tree& tree() const { return tree_; }

  const rpmspec::SpecText& preamble() const { return preamble_; }
  // The macros that cost a probe, as far as the specs that were read can reach them.
  Macros asked_macros() const;

  // Null if the package has no spec.
  const rpmspec::SpecText* find(const std::string& name) const;
  // From now on, find() knows it too.
  void add(GeneratedSpec spec);
  // `version`, if not empty, replaces the spec's own.
  Draft read(const rpmspec::SpecText& text, const std::string& version, trace::Shell& shell) const;

  // Expands the baseline's sections without a plan, for `watcher` to see. Paths and dependencies are stand-ins.
  Recipe rehearse(const Draft& draft, const rpmspec::LineWatcher& watcher, trace::Shell& shell) const;
  // Expands the text as if it stood after the header of the package, which may be null.
  std::string evaluate(const std::string& text, const Plan& plan, const Package* package, trace::Shell& shell) const;

 private:
  // For planning. Null if the preamble must be read for this package.
  const Reading* shared_preamble(const Facts& facts, trace::Shell& shell) const;
  std::optional<std::string> costly_macro(std::string_view name) const;
  std::optional<std::string> find_costly_macro(std::string_view name) const;
  std::string read_version(const rpmspec::SpecText& text, Facts facts, trace::Shell& shell) const;
  void choose_levels(const rpmspec::SpecText& text, Facts& facts, trace::Shell& shell) const;
  Draft read_header(const rpmspec::SpecText& text, const Facts& facts, trace::Shell& shell) const;
  Draft read_version_of(const rpmspec::SpecText& text, Facts facts, trace::Shell& shell) const;
  std::vector<Source> script_downloads(const Draft& draft, trace::Shell& shell) const;

  const Settings& settings_;
  platform::Platform& platform_;
  mutable trace::Recall recall_;
  std::string arch_;
  rpmspec::Tree tree_;
  rpmspec::MacroTable base_;
  rpmspec::SpecText preamble_;
  mutable std::mutex shared_mutex_;
  mutable std::unique_ptr<const Reading> shared_;  // only its results are used: its shell may be gone
  mutable std::mutex mutex_;
  mutable Macros asked_;
  mutable std::unordered_map<std::string, rpmspec::SpecText> texts_;
  std::unordered_map<std::string, GeneratedSpec> generated_;
};

}  // namespace bld::plan
