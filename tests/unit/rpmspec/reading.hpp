#pragma once

#include "rpmspec/defaults.hpp"
#include "rpmspec/scripts.hpp"
#include "support/testing.hpp"

namespace bld::rpmspec {

using testing::HasSubstr;

// Runs no command, so that random text may be given to it.
class QuietWorld : public World {
 public:
  std::string shell(const std::string& command) override {
    commands.push_back(command);
    return "printed\n";
  }
  bool exists(const std::string& /*path*/) override { return false; }
  std::string variable(const std::string& /*name*/) override { return ""; }
  void say(const std::string& /*message*/) override {}

  Strings commands;
};

// The reading of one spec, p.spec, whose includes are in `files`.
class Reading {
 public:
  Reading() {
    for (const auto& name : words("pkgname pkgversion pkginstroot realversion _builddir _sourcedir _target_cpu"))
      macros_.pin(name, literal("<" + name + ">"));
  }

  std::string expand(const std::string& text) { return expander_.expand(text); }

  // `body` starts at line 2.
  Recipe recipe(const std::string& body) {
    const auto include = [&](const std::string& /*package*/, const std::string& name) -> FilePtr {
      if (!files.contains(name)) throw Error::usage("there is no " + name);
      FilePtr& file = loaded_[name];
      if (!file) file = std::make_shared<File>(name + ".file", name + ".file", files.at(name));
      return file;
    };
    text_ = assemble(include, "p", std::make_shared<File>("p.spec", "p.spec", "### RPM external p 1\n" + body), "");
    return expand_recipe(text_, expander_, {}, {});
  }

  QuietWorld world;
  std::map<std::string, std::string> files;

 private:
  std::map<std::string, FilePtr> loaded_;
  SpecText text_;
  MacroTable macros_{&default_macros()};
  Expander expander_{macros_, world, 65536};
};

}  // namespace bld::rpmspec
