#pragma once

#include "rpmspec/header.hpp"
#include "rpmspec/syntax.hpp"

namespace bld::rpmspec {

// Writes the script of %prep, in which %setup, %patch and ## SED become plain commands.
class PrepScript {
 public:
  PrepScript(const Header& header, Expander& expander, Recipe& recipe)
      : header_(header), expander_(expander), recipe_(recipe) {}

  // True for %setup, %autosetup, %patch and %autopatch.
  static bool is_command(std::string_view line);

  void add_line(std::string_view line);
  // For an edit that stands in %prep itself: it goes with the %setup before it.
  void add_edit(const Directives::Edit& edit);
  // Puts in the edits that stand elsewhere, after the last %setup before the first patch.
  void finish(const std::vector<Directives::Edit>& edits);

 private:
  void setup(const Arguments& arguments);
  void unpack(const std::string& number, const std::string& expected_folder);
  void patch(const std::string& number, const Arguments& arguments);
  void patch_all(const Arguments& arguments);
  void write(const Strings& command);

  const Header& header_;
  Expander& expander_;
  Recipe& recipe_;
  Strings top_folders_;
  bool patched_ = false;
  // Offsets in the script.
  std::optional<size_t> after_setup_;
  std::optional<size_t> before_patches_;
  std::vector<std::pair<size_t, Directives::Edit>> edits_;
  std::vector<Directives::Edit> early_edits_;
};

// False if the script has only blank lines and comments.
bool has_commands(std::string_view script);

}  // namespace bld::rpmspec
