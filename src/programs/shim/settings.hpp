#pragma once

#include "base/shim_format.hpp"
#include "isa/level_table.hpp"
#include "programs/shim/files.hpp"

namespace bld::shim {

using shim_format::Family;

// What prepare_shim left for us, narrowed to the compiler that we stand in for.
struct Settings {
  std::string folder;
  std::string level;
  Words level_flags;
  Words drop;
  Words added_link_flags;
  std::string headers;
  Words caches;
  Words words;
  Words earlier_words;
  Words ignored;
  Words recorded;
  bool records_sources = false;
  Words tools;
  Words tool_flags;
  std::vector<std::pair<std::string, std::string>> renames;
  std::string name;      // our argv[0]
  std::string stand_in;  // our own path
  bool mounted = false;  // we lie over the compiler's file, rather than before it in PATH
  Family family = Family::kGcc;
  std::string real;

  const Machine& machine() const { return find_level(level) != nullptr ? find_level(level)->machine : kThisMachine; }
};

// Nothing if no settings name `self`.
std::optional<Settings> load_settings(const std::string& self);

}  // namespace bld::shim
