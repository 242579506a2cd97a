#pragma once

#include "model/manifest.hpp"

// Module files, in Tcl for Environment Modules and in Lua for Lmod.
namespace bld::env {

// Below a root, and below each prefix.
constexpr const char* kModuleFolder = "etc/modulefiles";
// The first words of a comment in each file.
constexpr const char* kModuleMark = "Written by bld.";

struct Module {
  struct Need {
    std::string package;
    std::string version;  // its module's
    fs::path folder;      // if set, it joins MODULEPATH
  };

  std::string version;  // the module's own, after the slash
  Strings presets;
  std::vector<Need> needs;
  // Packages outside its closure, each with a package in it that has a library of the same name.
  Macros rivals;
  fs::path lasting_folder;  // where its files will still be when a link in MODULEPATH has moved on
};

// The version of a build's module outside a release: the prefix's own name, unless Lmod could not read that.
std::string module_version(const std::string& full_version);

// Its two files, by their paths below a folder of MODULEPATH.
Macros module_files(const Manifest& package, const fs::path& root, const Module& module);

// One line for a .modulerc, which gives the module a further version.
std::string module_version_line(const std::string& module, const std::string& version);

}  // namespace bld::env
