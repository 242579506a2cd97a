#pragma once

#include <array>

#include <functional>
#include "model/plan.hpp"
#include "rpmspec/tree.hpp"

namespace bld::rpmspec {

constexpr int kIncludeDepthLimit = 32;

// In the order in which they are expanded. kOther is any section that only rpm needs.
enum class Section { kHeader, kPrep, kBuild, kInstall, kCheck, kPost, kOther };
// The section that this line starts, if it starts one.
std::optional<Section> section_started(std::string_view line);

// "## NAME ARGUMENT"
struct DirectiveText {
  std::string_view name;
  std::string_view argument;
};
std::optional<DirectiveText> parse_directive(std::string_view line);

// The directives that cmsBuild knows. They are read from the plain text, whatever %if they stand in.
inline const Strings kPlainDirectives = words(
    "INCLUDE IMPORT INITENV NOCOMPILER NO_VERSION_SUFFIX REVISION NO_AUTO_DEPENDENCY NO_AUTO_RUNPATH SUBPACKAGE "
    "INSTALL_DEPENDENCIES UPLOAD_DEPENDENCIES USE_COMPILER_VERSION BUILDIF BUILDREQUIRE-TOOLFILE NO_DELETE_BUILD_LOGS");

struct PlainDirective {
  DirectiveText text;
  const Line* line;
};

// A spec with its includes and imports spliced in and its sections put in order. No macro is expanded yet.
struct SpecText {
  struct Part {
    FilePtr file;
    const Line* included_from = nullptr;
  };

  std::string group;
  std::string name;
  std::string version;  // may hold macros
  const Line* title = nullptr;
  fs::path folder;
  std::vector<Part> parts;                  // the spec itself first
  std::map<std::string, FilePtr> included;  // by the name in the directive
  std::vector<const Line*> lines;
  size_t header_size = 0;  // the lines before the first section that stands in no %if
  std::vector<PlainDirective> directives;

  // The first directive of that name, or null.
  const PlainDirective* find(std::string_view directive) const;
  // The error with the line's place, a caret at `word`, and the includes that led there.
  Error locate(const Error& error, const Line& line, std::string_view word = {}) const;
  Error locate(const Error& error, const Line& line, int column) const;

  // Runs `action`, and locates its error.
  template <class Action>
  auto at(const Line& line, std::string_view word, Action&& action) const {
    try {
      return action();
    } catch (const Error& error) {
      throw error.place().file.empty() ? locate(error, line, word) : error;
    }
  }
};

// Gives the file that a directive of that package names, or throws.
using Includes = std::function<FilePtr(const std::string& package, const std::string& name)>;
Includes includes_of(const Tree& tree);

// `file` is the spec of the package `name`, from the spec folder `folder`.
SpecText assemble(const Includes& includes, const std::string& name, const FilePtr& file, const fs::path& folder);
// A file of macros, such as the preamble, with its includes.
SpecText assemble_macros(const Includes& includes, const FilePtr& file);

// The files of a text, from which these give the same text again without the spec folders.
SpecFiles files_of(const SpecText& text);
SpecText reassemble(const Package& package);
SpecText reassemble_macros(const SpecFiles& files);

}  // namespace bld::rpmspec
