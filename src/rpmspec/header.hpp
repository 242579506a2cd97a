#pragma once

#include "model/recipe.hpp"
#include "rpmspec/directives.hpp"

namespace bld::rpmspec {

struct Requirement {
  std::string name;
  const Line* line = nullptr;

  bool operator==(const Requirement& other) const { return name == other.name; }
};

// A SourceN or PatchN line.
struct SourceTag {
  int number = 0;
  std::string text;
  std::string file_name;
  const Line* line = nullptr;

  // It starts with a scheme, such as https: or apt:.
  bool is_remote() const;
  bool operator==(const SourceTag& other) const { return number == other.number && text == other.text; }
};

// What the lines before the first section say.
struct Header {
  std::vector<Requirement> run_requires;
  std::vector<Requirement> build_requires;
  std::vector<SourceTag> sources;
  std::vector<SourceTag> patches;
  Directives directives;
  About about;  // without the description, which is a section

  // Reads up to the line that starts a section, and returns that section. Defines %{SOURCEn} and its kin.
  std::optional<Section> read(const SpecText& text, Stream& stream, Expander& expander,
                              const std::vector<DirectiveSetting>& settings);
  // Adds the directives of build.yaml.
  void add_settings(Expander& expander, const std::vector<DirectiveSetting>& settings);
};

}  // namespace bld::rpmspec
